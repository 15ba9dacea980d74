"""From a result's masks back to the frames as they were passed, which is where the engine takes masks."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

Masks = NDArray[np.bool_]
Grid = NDArray[np.float32]


class InputMasks:
    """`grid` gives the (2, 2, H, W) raw x and y of each rectified pixel, or the inverse; None if nothing has moved."""

    def __init__(self, swapped: bool = False, grid: Callable[[bool], Grid] | None = None) -> None:
        self.swapped, self._grid = swapped, grid

    def __call__(self, masks: Masks) -> Masks:
        if self._grid:
            masks = np.stack(list(map(_on_raw_frame, masks, *self._tables)))
        return masks[::-1] if self.swapped else masks

    @cached_property
    def _tables(self) -> tuple[NDArray[np.int32], Grid]:
        """Each eye's raw pixel for each rectified one, as a flat index; and each raw pixel's rectified place."""
        assert self._grid
        x, y = np.rint(self._grid(False)).astype(np.int32).swapaxes(0, 1)
        height, width = x.shape[1:]
        return y.clip(0, height - 1) * width + x.clip(0, width - 1), self._grid(True)


def _on_raw_frame(mask: Masks, sampled: NDArray[np.int32], places: Grid) -> Masks:
    """The engine rectifies a mask by the nearest pixels, so those are set to give this one again."""
    raw = cv2.remap(mask.view(np.uint8), places[0], places[1], cv2.INTER_NEAREST) > 0
    raw.flat[sampled[~mask]] = False
    raw.flat[sampled[mask]] = True
    return raw
