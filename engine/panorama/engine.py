"""The engine for 180° and 360° footage."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from engine.engine import StereoEngine
from engine.errors import InputError
from engine.frame import Array, StereoFrame
from engine.input.checks import check_box, check_frame, on_device
from engine.panorama.aiming import Aimer
from engine.panorama.canvas import Canvas, Image, Patch
from engine.panorama.overview import Overview
from engine.panorama.projection import Equirectangular, Size
from engine.panorama.result import PanoramaResult
from engine.panorama.retouching import Plan, Retoucher
from engine.panorama.shared import Place, items_from
from engine.result import StereoResult

_NEAREST = math.radians(25)  # of parallax: 15 cm, for a pair of human eyes


class _Surveyed(NamedTuple):
    plan: Plan
    result: StereoResult  # the overview's
    before: Sequence[Image]  # the overview as it went in
    rest: Image  # the cells that no viewport paints
    swapped: bool
    seconds: float  # that the panorama itself has taken


class PanoramaEngine(StereoEngine):
    """A `StereoEngine` for panoramas of `size`, (width, height) an eye, as (H, W, 3) arrays on the host.

    Depth and objects are found in an overview. Each object is then removed in a pinhole view that faces it, and only
    its hole is written back. Use it from one thread.
    """

    def __init__(self, projection: Equirectangular, size: Size, **options: Any) -> None:
        if options.get("rig"):
            raise InputError("a panorama's geometry is its projection, so it takes no calibration")
        self._canvas = Canvas(projection, size)
        self._overview = overview = Overview(self._canvas)
        self._aimer = Aimer(self._canvas, overview.small)
        self._retoucher = Retoucher(options | {"geometry": "rectified"})
        low, high = overview.scale * options.get("min_disparity", 0), options.get("max_disparity")
        high = max(low, 0) + _NEAREST * overview.density[0] if high is None else overview.scale * high
        options |= {"min_disparity": low, "max_disparity": high, "geometry": "camera"}
        super().__init__(**options)

    def process(  # type: ignore[override]  # a panorama has no pose, and its depth cannot be supplied
        self, left: Array, right: Array, mask: Array = None, right_mask: Array = None, *, timestamp: float | None = None
    ) -> StereoResult:
        (result,) = self.stream([StereoFrame(left, right, mask, right_mask, timestamp=timestamp)])
        return result

    def stream(
        self, frames: Iterable[StereoFrame | Sequence[Array]], *, live: bool = False, offline: bool = False, **how: Any
    ) -> Iterator[StereoResult]:
        place = Place(self._survey(frames, live=live, offline=offline, **how))
        try:
            while step := place.step():
                surveyed, following = step
                yield self._finish(surveyed, live, partial(_plans_from, place) if offline else None)
                place = following
        finally:
            if offline:
                self._retoucher.release()

    def warmup(self, size: Size, **how: bool) -> None:
        """A viewport's engine is built when its object appears."""
        super().warmup(self._overview.size, **how)

    def add(self, box: Sequence[float] | None = None, *, point: Sequence[float] | None = None, **when: Any) -> int:
        placed = None if point is None else self._place([*point, 1, 1])[:2]
        return super().add(None if box is None else self._place(box), point=placed, **when)

    def track(self, box: Sequence[float] | None) -> None:
        super().track(None if box is None else self._place(box))

    def reset(self) -> None:
        super().reset()
        self._retoucher.release()

    def close(self) -> None:
        super().close()
        self._retoucher.close()

    def _place(self, numbers: Sequence[float]) -> Sequence[float]:
        (x, y, width, height), size = (box := check_box(numbers)), self._canvas.size
        if x >= size[0] or y >= size[1] or x + width <= 0 or y + height <= 0:
            raise InputError(f"what is picked at ({x:g}, {y:g}) lies outside the {size[0]}x{size[1]} frame")
        return self._overview.place(box)

    def _checked(self, item: StereoFrame | Sequence[Array]) -> StereoFrame:
        """With its own copies, since a capture loop may reuse its buffers."""
        frame, layout = check_frame(item if isinstance(item, StereoFrame) else StereoFrame(*item), "bgr")
        if (size := (layout.width, layout.height)) != self._canvas.size:
            raise InputError("the panorama's size changes from {}x{} to {}x{}".format(*self._canvas.size, *size))
        if layout.packing or on_device(frame.left) or frame.pose is not None or frame.disparity is not None:
            raise InputError("a panorama is an (H, W, 3) array on the host, with no pose or disparity")
        mask, right_mask = (None if drawn is None else drawn != 0 for drawn in (frame.mask, frame.right_mask))
        if mask is not None and right_mask is None and self._canvas.projection.wraps and (mask == mask[:, :1]).all():
            right_mask = mask  # a cap or a ring is the same in both eyes, and need not be sought
        return replace(frame, left=frame.left.copy(), right=frame.right.copy(), mask=mask, right_mask=right_mask)

    def _survey(self, items: Iterable[StereoFrame | Sequence[Array]], **how: Any) -> Iterator[_Surveyed]:
        waiting: deque[tuple[StereoFrame, StereoFrame, float]] = deque()

        def overviews() -> Iterator[StereoFrame]:
            for item in items:
                began, frame = time.perf_counter(), self._checked(item)
                small = self._overview.of(frame)
                if how["live"] and small.timestamp is None:
                    small = replace(small, timestamp=began)
                waiting.append((frame, small, time.perf_counter() - began))
                yield small

        for result in super().stream(overviews(), **how):
            while waiting[0][1].timestamp != result.timestamp:  # a live stream has dropped it
                waiting.popleft()
            yield self._plan(*waiting.popleft(), result)

    def _plan(self, frame: StereoFrame, small: StereoFrame, seconds: float, result: StereoResult) -> _Surveyed:
        began = time.perf_counter()
        if swapped := cv2.norm(result.left, small.right, cv2.NORM_L1) < cv2.norm(result.left, small.left, cv2.NORM_L1):
            frame, small = (StereoFrame(f.right, f.left, f.right_mask, f.mask) for f in (frame, small))  # as it has
        drawn, shrunk = (frame.mask, frame.right_mask), (small.mask, small.right_mask)
        masks = list(map(self._mask, drawn, shrunk, (result.mask, result.right_mask)))
        for eye in range(2):  # what goes all the way round in one eye does so in the other
            masks[eye][masks[1 - eye].all(1) & self._canvas.projection.wraps] = True
        aims, rest = self._aimer.aim(masks, self._overview.parallax(result.disparity))
        plan = Plan((frame.left, frame.right), masks, aims)
        return _Surveyed(plan, result, (small.left, small.right), rest, swapped, seconds + time.perf_counter() - began)

    def _mask(self, drawn: Image | None, shrunk: Array, found: Image) -> Image:
        """The caller's keeps its fine outline."""
        return self._overview.mask(found) if drawn is None else drawn | self._overview.mask(found & ~shrunk)

    def _finish(self, surveyed: _Surveyed, live: bool, coming: Callable[[], Iterator[Plan]] | None) -> PanoramaResult:
        began = time.perf_counter()
        (plan, small, before, rest, swapped, seconds), overview = surveyed, self._overview
        retouched = self._retoucher.patches(plan, live, coming)
        work = [(plan.aims[number].cells, eyes) for number, eyes in retouched.items()]
        if rest.any():
            areas = small.origin_areas()
            mostly = np.full(small.mask.shape, max(areas, key=areas.__getitem__), np.uint8)
            eyes = zip(before, (small.left, small.right), strict=True)
            work.append((rest, [Patch(*views, mostly, overview.pixels) for views in eyes]))
        origins = np.zeros((2, *plan.masks[0].shape), np.uint8)
        for cells, patches in work:
            for view, own, mask, patch in zip(plan.views, origins, plan.masks, patches, strict=True):
                self._canvas.paint(view, own, mask, cells, patch)
        disparity = observed = overview.disparity(small.disparity, 0)
        if small.observed_disparity is not small.disparity:
            observed = overview.disparity(small.observed_disparity, 0)
        return PanoramaResult(
            left=plan.views[0],
            right=plan.views[1],
            disparity=disparity,
            right_disparity=overview.disparity(small.right_disparity, 1),
            observed_disparity=observed,
            confidence=overview.confidence(small.confidence),
            mask=plan.masks[0],
            right_mask=plan.masks[1],
            index=small.index,
            timestamp=small.timestamp,
            latency_ms=small.latency_ms + 1e3 * (seconds + time.perf_counter() - began),
            dropped=small.dropped,
            overview=small,
            place_back=overview.place_back,
            pixel_origins=origins,
            swapped=swapped,
        )


def _plans_from(place: Place[_Surveyed]) -> Iterator[Plan]:
    return (surveyed.plan for surveyed in items_from(place))
