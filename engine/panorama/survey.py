"""Before and after the overview's engine: what goes into it, and the plan for removal that its result gives."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from engine.errors import InputError
from engine.frame import Array, StereoFrame
from engine.input.checks import check_frame, on_device
from engine.panorama.aiming import Aimer
from engine.panorama.canvas import Canvas, Image
from engine.panorama.overview import Overview
from engine.panorama.viewport_engines import Plan
from engine.result import StereoResult

Stream = Callable[[Iterable[StereoFrame]], Iterator[StereoResult]]


class Surveyed(NamedTuple):
    plan: Plan
    result: StereoResult  # the overview's
    before: Sequence[Image]  # the overview as it went in
    rest: Image  # the cells that no viewport paints
    seconds: float  # that the panorama itself has taken


class Surveyor:
    def __init__(self, canvas: Canvas, overview: Overview, aimer: Aimer) -> None:
        self._canvas, self._overview, self._aimer = canvas, overview, aimer

    def survey(self, items: Iterable[StereoFrame | Sequence[Array]], stream: Stream, live: bool) -> Iterator[Surveyed]:
        """`stream` is that of the overview's engine."""
        waiting: deque[tuple[StereoFrame, StereoFrame, float]] = deque()

        def overviews() -> Iterator[StereoFrame]:
            for item in items:
                began, frame = time.perf_counter(), self._checked(item)
                small = self._overview.of(frame)
                if live and small.timestamp is None:
                    small = replace(small, timestamp=began)
                waiting.append((frame, small, time.perf_counter() - began))
                yield small

        for result in stream(overviews()):
            while waiting[0][1].timestamp != result.timestamp:  # a live stream has dropped it
                waiting.popleft()
            yield self._plan(*waiting.popleft(), result)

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

    def _plan(self, frame: StereoFrame, small: StereoFrame, seconds: float, result: StereoResult) -> Surveyed:
        began = time.perf_counter()
        if result.swapped:
            frame, small = (StereoFrame(f.right, f.left, f.right_mask, f.mask) for f in (frame, small))
        drawn, shrunk = (frame.mask, frame.right_mask), (small.mask, small.right_mask)
        masks = list(map(self._mask, drawn, shrunk, (result.mask, result.right_mask)))
        for eye in range(2):  # what goes all the way round in one eye does so in the other
            masks[eye][masks[1 - eye].all(1) & self._canvas.projection.wraps] = True
        aims, rest = self._aimer.aim(masks, self._overview.parallax(result.disparity))
        plan = Plan((frame.left, frame.right), masks, aims)
        return Surveyed(plan, result, (small.left, small.right), rest, seconds + time.perf_counter() - began)

    def _mask(self, drawn: Image | None, shrunk: Array, found: Image) -> Image:
        """The caller's keeps its fine outline."""
        return self._overview.mask(found) if drawn is None else drawn | self._overview.mask(found & ~shrunk)
