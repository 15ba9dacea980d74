"""The engine for 180° and 360° footage."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from engine.engine import StereoEngine
from engine.errors import InputError
from engine.frame import Array, StereoFrame
from engine.input.checks import check_box
from engine.panorama.aiming import Aimer
from engine.panorama.canvas import Canvas
from engine.panorama.composite import composite
from engine.panorama.overview import Overview
from engine.panorama.projection import Equirectangular, Size
from engine.panorama.shared import Place, items_from
from engine.panorama.survey import Surveyed, Surveyor
from engine.panorama.viewport_engines import Plan, ViewportEngines
from engine.result import StereoResult

_NEAREST = math.radians(25)  # of parallax: 15 cm, for a pair of human eyes
_HELD_BYTES = 2 * (3 + 1)  # a pixel: both eyes' colours and masks


class PanoramaEngine(StereoEngine):
    """A `StereoEngine` for panoramas of `size`, (width, height) an eye, as (H, W, 3) arrays on the host.

    Depth and objects are found in an overview. Each object is then removed in a pinhole view that faces it, and only
    what changed is written back. Use it from one thread.
    """

    def __init__(self, projection: Equirectangular, size: Size, **options: Any) -> None:
        if options.get("rig"):
            raise InputError("a panorama's geometry is its projection, so it takes no calibration")
        self._canvas = Canvas(projection, size)
        self._overview = overview = Overview(self._canvas)
        self._shadows = options.get("shadows", False)
        self._surveyor = Surveyor(self._canvas, overview, Aimer(self._canvas, overview.small, self._shadows))
        # Offline, a panorama waits first in the overview's engine and then in its viewports', so it counts twice.
        held_beside = 2 * _HELD_BYTES * math.prod(size)
        self._viewports = ViewportEngines(options | {"geometry": "rectified"}, held_beside)
        low, high = overview.scale * options.get("min_disparity", 0), options.get("max_disparity")
        high = max(low, 0) + _NEAREST * overview.density[0] if high is None else overview.scale * high
        options |= {"min_disparity": low, "max_disparity": high, "geometry": "camera", "shadows": False}
        super().__init__(**options)
        self._held_beside = held_beside

    def process(  # type: ignore[override]  # a panorama has no pose, and its depth cannot be supplied
        self, left: Array, right: Array, mask: Array = None, right_mask: Array = None, *, timestamp: float | None = None
    ) -> StereoResult:
        (result,) = self.stream([StereoFrame(left, right, mask, right_mask, timestamp=timestamp)])
        return result

    def stream(
        self, frames: Iterable[StereoFrame | Sequence[Array]], *, live: bool = False, offline: bool = False, **how: Any
    ) -> Iterator[StereoResult]:
        stream = partial(super().stream, live=live, offline=offline, **how)
        place = Place(self._surveyor.survey(frames, stream, live))
        try:
            while step := place.step():
                (surveyed, following), began = step, time.perf_counter()
                patches = self._viewports.patches(surveyed.plan, live, partial(_plans_from, place) if offline else None)
                yield composite(self._canvas, self._overview, surveyed, patches, self._shadows, began)
                place = following
        finally:
            if offline:
                self._viewports.release()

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
        self._viewports.release()

    def close(self) -> None:
        super().close()
        self._viewports.close()

    def _place(self, numbers: Sequence[float]) -> Sequence[float]:
        (x, y, width, height), size = (box := check_box(numbers)), self._canvas.size
        if x >= size[0] or y >= size[1] or x + width <= 0 or y + height <= 0:
            raise InputError(f"what is picked at ({x:g}, {y:g}) lies outside the {size[0]}x{size[1]} frame")
        return self._overview.place(box)


def _plans_from(place: Place[Surveyed]) -> Iterator[Plan]:
    return (surveyed.plan for surveyed in items_from(place))
