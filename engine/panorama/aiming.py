"""Gives each masked object a viewport, and keeps it from frame to frame so that its history stays of use."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from engine.panorama.canvas import Canvas, Image, pixel_places
from engine.panorama.projection import Pair
from engine.panorama.viewport import Viewport

_CELL = 4  # px of the overview
_MOST = 6  # viewports; each has an engine of its own
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_CLOSE = np.ones((9, 9), np.uint8)  # specks that lie this near an object are part of it


class Aim(NamedTuple):
    viewport: Viewport
    cells: Image  # of the panorama, which it is to paint


class Aimer:
    def __init__(self, canvas: Canvas, small: Canvas, shadows: bool) -> None:
        self._canvas, self._shadows = canvas, shadows
        self._cells = Canvas(canvas.projection, (-(-small.size[0] // _CELL), -(-small.size[1] // _CELL)))
        self._angles = np.broadcast_arrays(*self._cells.angles(pixel_places(self._cells.size)))
        self._viewports: dict[int, Viewport] = {}
        self._numbers = count()

    def aim(self, masks: Sequence[Image], parallax: Image) -> tuple[dict[int, Aim], Image]:
        """The aims by their lasting numbers, and the cells that get none. `parallax` is that of the background."""
        parallax = cv2.resize(parallax, self._cells.size, interpolation=cv2.INTER_NEAREST)
        aims, rest = dict[int, Aim](), np.zeros(parallax.shape, bool)
        for cells in self._pieces(masks[0] | masks[1]):
            angles = self._angles[0][cells], self._angles[1][cells]
            number, viewport = self._kept(angles, aims)
            if viewport is None and len(aims) < _MOST:
                rim = cells & ~cv2.erode(cells.view(np.uint8), _NEIGHBOURS).view(bool)
                convergence = float(np.median(parallax[rim if rim.any() else cells]))
                viewport = Viewport.around(self._canvas, angles, convergence, self._shadows)
            if viewport is None:
                rest |= cells
            else:
                aims[number] = Aim(viewport, cells | aims[number].cells if number in aims else cells)
        self._viewports = {number: aim.viewport for number, aim in aims.items()}
        return aims, rest

    def _kept(self, angles: Pair, aims: dict[int, Aim]) -> tuple[int, Viewport | None]:
        """A viewport that holds these angles, or else one that is still free and can turn to; or a new number."""
        for number, viewport in (self._viewports | {number: aim.viewport for number, aim in aims.items()}).items():
            if viewport.holds(angles):
                return number, viewport
        for number in sorted(self._viewports.keys() - aims.keys()):
            if panned := self._viewports[number].panned_to(angles):
                return number, panned
        return next(self._numbers), None

    def _pieces(self, mask: Image) -> list[Image]:
        """The cells in and around each separate piece, the largest first."""
        if not mask.any():
            return []
        touched = _touched(mask, self._cells.size)
        # So that nothing is cut by the seam, that is moved to the middle of the widest gap.
        taken = np.flatnonzero(touched.any(0))
        gaps = np.diff(taken, append=taken[0] + touched.shape[1])
        seam = int(taken[gaps.argmax()] + gaps.max() // 2) * self._canvas.projection.wraps
        touched = np.roll(touched, -seam, 1)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(touched, _CLOSE))
        labels = np.roll(labels * cv2.dilate(touched, _NEIGHBOURS), seam, 1)
        return [labels == 1 + label for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")]


def _touched(mask: Image, size: tuple[int, int]) -> Image:
    """The cells that hold any of the mask, however large they are."""
    for cells in size[::-1]:  # first the rows, and then the columns
        starts = -(-np.arange(1, cells) * len(mask) // cells)
        mask = np.array([lines.any(0) for lines in np.split(mask, starts)]).T
    return mask.astype(np.uint8, order="C")
