"""Where the pixels of a result came from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Window
from export.vocabulary import RECORD_CELL, Origin


class Patch(NamedTuple):
    """A window that removal worked on, and both eyes' `Origin` for each of its cells."""

    window: Window
    cells: NDArray[Any]


def paint_origins(masks: NDArray[np.bool_], patches: list[Patch]) -> NDArray[np.uint8]:
    """(2, H, W) `masks`, with an `Origin` for each pixel."""
    origins = np.full(masks.shape, Origin.INVENTED, np.uint8)
    for (top, left, height, width), cells in patches:
        pixels = cells.repeat(RECORD_CELL, 1).repeat(RECORD_CELL, 2)
        origins[:, top : top + height, left : left + width] = pixels[:, :height, :width]
    return origins * masks
