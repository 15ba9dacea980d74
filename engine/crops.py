"""Choosing the parts of the frame that removal works on, so that its cost follows the holes."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Window
from export.vocabulary import MASK_CELL, RECORD_CELL

Shape = tuple[int, int]

_CONTEXT = 2 * MASK_CELL  # px around the covered cells, in which what moves towards the hole is noticed
_FIXED_SHARES = (0.5, 0.55), (0.7, 0.75), (1.0, 1.0)  # of the frame's height and width
_WINDOW_COST = 40_000  # px; what one more window costs, whatever its size


def fixed_shapes(frame: Shape) -> list[Shape]:
    """The crop sizes, smallest first, for a runner that must build each one.

    Each is whole cells smaller than the frame, so that a crop starts on a cell even at the frame's far edge.
    """
    spare = (np.multiply(frame, np.subtract(1, _FIXED_SHARES)) // MASK_CELL * MASK_CELL).astype(int)
    return list(dict.fromkeys((frame[0] - rows, frame[1] - columns) for rows, columns in spare.tolist()))


def _around(covered: NDArray[np.bool_], frame: Shape, fixed: bool) -> Window:
    left, top, columns, rows = np.multiply(cv2.boundingRect(covered.view(np.uint8)), MASK_CELL)
    start = np.maximum(np.array([top, left]) - _CONTEXT, 0)
    extent = np.minimum(np.array([top + rows, left + columns]) + _CONTEXT, frame) - start
    shape = next(shape for shape in fixed_shapes(frame) if (extent <= shape).all()) if fixed else extent.tolist()
    top, left = np.clip(start - (shape - extent) // (2 * MASK_CELL) * MASK_CELL, 0, np.subtract(frame, shape)).tolist()
    return Window(top, left, *shape)


def _cost(windows: list[Window]) -> int:
    return sum(window.height * window.width + _WINDOW_COST for window in windows)


def choose_windows(
    coverage: NDArray[Any], frame: Shape, fixed: bool, disparity: float, farthest: float = 0
) -> list[Window]:
    """A window for each object, which serves both eyes; or one for all, where that is cheaper or they would clash.

    What one eye's hole hides, the other eye sees between the two holes. So an object's holes, which are at most
    `disparity` px apart, share a window. A negative `farthest` disparity puts that view so much further out.
    """
    covered: NDArray[Any] = np.asarray(coverage.any(0))
    if not covered.any():
        return []
    if farthest < 0:
        covered = cv2.dilate(covered.view(np.uint8), np.ones((1, 1 + 2 * int(-farthest / MASK_CELL)), np.uint8)) > 0
    reach = np.ones((3, 3 + 2 * math.ceil(disparity / MASK_CELL / 2)), np.uint8)
    count, labels = cv2.connectedComponents(cv2.dilate(covered.view(np.uint8), reach))
    objects = [covered & (labels == label) for label in range(1, count)]
    together, apart = [_around(covered, frame, fixed)], [_around(cells, frame, fixed) for cells in objects]

    def holds_another(window: Window, own: NDArray[np.bool_]) -> bool:
        top, left, height, width = in_cells(window, MASK_CELL)
        return bool((covered & ~own)[top : top + height, left : left + width].any())

    return together if _cost(apart) >= _cost(together) or any(map(holds_another, apart, objects)) else apart


def in_cells(window: Window, cell: int = RECORD_CELL) -> Window:
    """The same window in a frame's record, or in other cells."""
    return Window(*(-(-pixels // cell) for pixels in window))
