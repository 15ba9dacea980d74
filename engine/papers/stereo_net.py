"""Stereo Inpainting Net as the engine's inpainter: one pass of the network for each object."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Ops, Tensor
from engine.removal.crops import masked_tiles
from engine.removal.inpainting import Inpainter

_TILE = 16  # px
_MAX_BOXES = 8  # which bounds a frame's time
_EMPTY_BOX = np.zeros((2, 2), np.float32)  # for a warm-up, which has no mask and must still load the parts


def object_boxes(masked: NDArray[Any]) -> NDArray[np.float32]:
    """(N, 2, 2): the top and left, then the bottom and right, of boxes that hold every `masked` cell of either eye.

    They reach half a tile further, and never overlap. Too many objects get one box for all.
    """
    tiles = masked_tiles(masked, _TILE).astype(np.uint8)
    while True:
        rectangles = cv2.connectedComponentsWithStats(tiles)[2][1:]
        if (rectangles[:, 2] * rectangles[:, 3] == rectangles[:, 4]).all():
            break
        for left, top, width, height, _ in rectangles:
            tiles[top : top + height, left : left + width] = 1
    starts = rectangles[:, [1, 0]]
    ends = starts + rectangles[:, [3, 2]]
    if len(starts) > _MAX_BOXES:
        starts, ends = starts.min(0, keepdims=True), ends.max(0, keepdims=True)
    return (_TILE * np.stack([starts - 0.5, ends + 0.5], 1)).astype(np.float32)


class StereoNetInpainter(Inpainter):
    """It paints all that is masked, and 1 px more, from the present pair alone."""

    def in_frame(self, ops: Ops, frames: Tensor, masks: Tensor, masked: Tensor) -> Tensor:
        if not ops.is_needed(masked):
            return frames
        for box in list(object_boxes(ops.read(masked))) or [_EMPTY_BOX]:
            place = {"frames": frames, "masks": masks, "box": box}
            surround = ops.run("surround", **place)
            patches = ops.run("decoder", **ops.run("fusion", **ops.run("encoder", crops=surround["crops"])))
            frames = ops.run("inlay", **place, **surround, **patches)["filled"]
        return frames
