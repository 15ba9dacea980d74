"""Stereo Inpainting Net as the engine's painter: one pass of the network for each object."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Buffer, Job, Runner, Window
from engine.crops import Shape
from engine.painting import Painter
from export.vocabulary import MASK_CELL

_MAX_BOXES = 8  # which bounds a frame's time


def object_boxes(coverage: NDArray[Any]) -> NDArray[np.float32]:
    """(N, 2, 2): the top and left, then the bottom and right, of boxes that hold every covered cell of either eye.

    They reach half a cell further, and never overlap. Too many objects get one box for all.
    """
    cells = np.array(coverage.any(0), np.uint8)
    while True:
        rectangles = cv2.connectedComponentsWithStats(cells)[2][1:]
        if (rectangles[:, 2] * rectangles[:, 3] == rectangles[:, 4]).all():
            break
        for left, top, width, height, _ in rectangles:
            cells[top : top + height, left : left + width] = 1
    starts = rectangles[:, [1, 0]]
    ends = starts + rectangles[:, [3, 2]]
    if len(starts) > _MAX_BOXES:
        starts, ends = starts.min(0, keepdims=True), ends.max(0, keepdims=True)
    return (MASK_CELL * np.stack([starts - 0.5, ends + 0.5], 1)).astype(np.float32)


class StereoNetPainter(Painter):
    def __init__(self, runner: Runner, frame: Shape) -> None:
        self._whole = Window(0, 0, *frame)
        for stage in "surround", "inlay":
            runner.prepare(stage, {"height": frame[0], "width": frame[1]})
        for stage in "encoder", "fusion", "decoder":
            runner.prepare(stage, {})

    def paint_frame(self, job: Job, frames: Buffer, masks: Buffer, coverage: NDArray[Any]) -> None:
        """From this pair alone, and 1 px beyond the masks."""
        for corners in object_boxes(coverage):
            place = {"frames": frames, "masks": masks, "box": job.stack(list(corners))}
            surround = job.run("surround", **place)
            patches = job.run("decoder", **job.run("fusion", **job.run("encoder", crops=surround["crops"])))
            job.paste(frames, job.run("inlay", **place, **surround, **patches)["filled"], self._whole)
