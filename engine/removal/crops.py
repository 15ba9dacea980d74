"""Choosing the windows of the frame that the CPU works on, so that the cost of removal follows the holes."""

import math
from itertools import combinations, starmap
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Shape, Window
from export.format.vocabulary import CELL, SOURCE_REACH

_TILE = 8  # px
_STRIDE = 16  # px; windows start on a multiple, so that the networks see the same grid as in the whole frame
_CONTEXT = 4 * _TILE  # px around the masked tiles, from which depth is completed and colours are inpainted
_WINDOW_COST = 40_000  # px; what one more window costs, whatever its size


def in_cells(window: Window, cell: int = CELL) -> Window:
    return Window(*(-(-pixels // cell) for pixels in window))


def _around(tiles: NDArray[np.bool_], frame: Shape) -> Window:
    left, top, columns, rows = np.multiply(cv2.boundingRect(tiles.view(np.uint8)), _TILE)
    start = np.maximum((np.array([top, left]) - _CONTEXT + _TILE) // _STRIDE * _STRIDE, 0)
    extent = np.minimum(np.array([top + rows, left + columns]) + _CONTEXT, frame) - start
    return Window(*start.tolist(), *extent.tolist())


def surrounding(window: Window, frame: Shape) -> Window:
    """The wider window from which the hole in `window` takes its texture."""
    start, extent = np.array(window[:2]), np.array(window[2:])
    margin = _STRIDE * int(SOURCE_REACH * math.sqrt(np.maximum(extent - 2 * _CONTEXT, _CONTEXT).prod()) / _STRIDE)
    first, end = np.maximum(start - margin, 0), np.minimum(start + extent + margin, frame)
    return Window(*first.tolist(), *(end - first).tolist())


def _cost(windows: list[Window]) -> int:
    return sum(window.height * window.width + _WINDOW_COST for window in windows)


def masked_tiles(masked: NDArray[Any], tile: int) -> NDArray[np.bool_]:
    """The squares of `tile` px in which either eye has one of these (2, h, w) `masked` cells."""
    side = tile // CELL
    return cv2.dilate(masked.max(0), np.ones((side, side), np.uint8), anchor=(0, 0))[::side, ::side] > 0


def choose_windows(frame: Shape, masked: NDArray[Any], disparity: NDArray[Any]) -> list[Window]:
    """A window for each object, which serves both eyes; or one for all, where that is cheaper or they would clash.

    `masked` and `disparity` are both eyes' cells. An object's two holes, which lie its disparity apart, share a window,
    and so does all that one eye sees of the other's hole. A negative disparity puts that view further out.
    """
    tiles: NDArray[Any] = masked_tiles(masked, _TILE)
    if not tiles.any():
        return []
    nearest, farthest = np.abs(disparity[masked > 0]).max(), disparity[0].min()
    if farthest < 0:
        tiles = cv2.dilate(tiles.view(np.uint8), np.ones((1, 1 + 2 * int(-farthest / _TILE)), np.uint8)) > 0
    reach = np.ones((5, 5 + 2 * math.ceil(nearest / _TILE / 2)), np.uint8)
    count, labels = cv2.connectedComponents(cv2.dilate(tiles.view(np.uint8), reach))
    objects = [tiles & (labels == label) for label in range(1, count)]
    together, apart = [_around(tiles, frame)], [_around(own, frame) for own in objects]

    def overlap(a: Window, b: Window) -> bool:
        return all(a[axis] < b[axis] + b[axis + 2] and b[axis] < a[axis] + a[axis + 2] for axis in (0, 1))

    is_dearer = _cost(apart) >= _cost(together)
    return together if is_dearer or any(starmap(overlap, combinations(apart, 2))) else apart
