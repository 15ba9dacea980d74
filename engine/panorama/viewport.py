"""A pinhole view of part of a panorama."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.panorama.canvas import Canvas, Image, pixel_places
from engine.panorama.projection import Pair, Size

_WIDEST = math.tan(math.radians(52))  # how far from the axis an object may reach
# How much larger than its object a view is: enough to fill from, and to see what a passer-by will hide.
_LEAST_ROOM, _ROOM = 1.5, 2.0
_ROOM_FOR_A_SHADOW = 4.0
_INNER = 0.75  # of a view, in which it keeps its objects
_SHORTEST, _LONGEST, _STEP = 192, 960, 64  # px of a side


@dataclass(frozen=True, eq=False)
class Viewport:
    canvas: Canvas
    centre: tuple[float, float]  # the left eye's epipolar angles
    convergence: float  # by how much the right eye is turned, so that the backgrounds nearly coincide
    focal: float
    size: Size

    @classmethod
    def around(cls, canvas: Canvas, angles: Pair, convergence: float, shadows: bool) -> "Viewport | None":
        """For an object that covers these `angles`; or None if it is too wide for one view."""
        cameras, centre = canvas.cameras, _mean_direction(angles)
        for _ in range(2):
            middle = _span(cameras.to_plane(angles, centre)).mean(1)
            centre = _numbers(cameras.from_plane((middle[0], middle[1]), centre))
        reach = np.abs(_span(cameras.to_plane(angles, centre))).max(1)
        if reach.max() > _WIDEST:
            return None
        extent = 2 * np.maximum(reach, reach.max() / 2)
        focal = min(max(canvas.density), _LONGEST / (_LEAST_ROOM * max(float(extent.max()), 1e-6)))
        room = np.minimum((_ROOM_FOR_A_SHADOW if shadows else _ROOM) * extent, 2 * _LEAST_ROOM * _WIDEST)
        width, height = np.clip(np.ceil(focal * room / _STEP) * _STEP, _SHORTEST, _LONGEST).astype(int).tolist()
        return cls(canvas, centre, convergence, focal, (width, height))

    def holds(self, angles: Pair) -> bool:
        return not self._overshoot(angles).any()

    def panned_to(self, angles: Pair) -> "Viewport | None":
        """Turned just far enough to hold them, so that the engine can follow; or None if they are elsewhere."""
        shift = self._overshoot(angles).sum(1)
        if (np.abs(shift) > self._inner).any():
            return None
        shift += np.sign(shift) * self._inner / 20  # a plane that turns also stretches
        panned = replace(self, centre=_numbers(self.canvas.cameras.from_plane((shift[0], shift[1]), self.centre)))
        return panned if panned.holds(angles) else None

    def pixels(self, eye: int, angles: Pair) -> Pair:
        x, y = self.canvas.cameras.to_plane((angles[0] + eye * self.convergence, angles[1]), self.centre)
        return self.focal * x + (self.size[0] - 1) / 2, self.focal * y + (self.size[1] - 1) / 2

    @cached_property
    def grids(self) -> list[Pair]:
        """Each eye's, for `Canvas.sample`."""
        x, y = (
            (places - (side - 1) / 2) / self.focal
            for places, side in zip(pixel_places(self.size), self.size, strict=True)
        )
        along, across = self.canvas.cameras.from_plane((x, y), self.centre)
        return [self.canvas.grid((along - eye * self.convergence, across)) for eye in range(2)]

    @property
    def _inner(self) -> Image:
        return _INNER * np.array(self.size) / 2 / self.focal

    def _overshoot(self, angles: Pair) -> Image:
        """(2, 2): in x and in y, by how much the lowest and the highest point lie outside the inner part."""
        span, inner = _span(self.canvas.cameras.to_plane(angles, self.centre)), self._inner[:, None]
        return span - span.clip(-inner, inner)


def _span(points: Pair) -> Image:
    return np.array([(part.min(), part.max()) for part in points], float)


def _numbers(angles: Pair) -> tuple[float, float]:
    return float(angles[0]), float(angles[1])


def _mean_direction(angles: Pair) -> tuple[float, float]:
    along, across = angles
    level = (np.cos(across) * np.exp(1j * along)).mean()
    return _numbers((np.angle(level), np.arctan2(np.sin(across).mean(), abs(level))))
