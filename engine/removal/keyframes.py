"""The keyframes: a few frames as the cameras saw them, and the camera's motion from the present frame to each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration import Rectification
from engine.backends.runner import Ops, Shape, Tensor, Tensors, Window
from engine.depth.resizer import Depth, downsample_frames, number, resize_frames
from export.format.vocabulary import CELL, LANDMARKS_SHAPE, LEDGER_WIDTH, TRACKED_SHAPE

_SLOTS, _FEWEST_SLOTS = 7, 3  # the present frame, the keyframes, and the last inpainted frame
_MAX_PIXELS = 26_000_000  # over all of one eye's slots; larger frames get fewer
_MAX_ROWS = 32_000  # what OpenCV can resample from


class Motion(NamedTuple):
    grey: Tensor  # this frame, as later ones will be aligned with it
    slot: Tensor  # one-hot: the keyframe that would be missed least
    followed: Tensor  # (1,): 0 if the camera could not be followed from the last frame


class Keyframe(NamedTuple):
    frames: Tensor
    grey: Tensor  # as in `Motion`
    disparity: Tensor  # in cells, as is the validity; see `export.parts.update.cells`
    validity: Tensor


def projection(frame: Shape, rig: Rectification | None) -> NDArray[np.float64]:
    """From points in the raw left camera's metres to the normalised (x, y, disparity, 1) in which motions are given."""
    if rig is None:
        return np.eye(4)
    to_pixels, rectify, normalise = np.zeros((4, 4)), np.eye(4), np.diag([2 / frame[1], 2 / frame[0], 2 / frame[1], 1])
    to_pixels[[0, 1, 3], :3] = rig.matrices[0]
    to_pixels[2, 2:] = rig.disparity_at(np.inf), rig.focal * rig.baseline
    rectify[:3, :3] = rig.rotations[0]
    normalise[:2, 3] = 1 / frame[1] - 1, 1 / frame[0] - 1
    return normalise @ to_pixels @ rectify


class Keyframes:
    """Each slot has a frame's pixels, its cells, a grey thumbnail and a row of the ledger; see `export.parts.update`.

    Without `poses`, the step has no input for one.
    """

    def __init__(self, frame: Shape, rig: Rectification | None, poses: bool = True) -> None:
        height, width = frame
        slots = max(min(_SLOTS, _MAX_PIXELS // (height * width), _MAX_ROWS // height), _FEWEST_SLOTS)
        self.cell_shape = -(-height // CELL), -(-width // CELL)
        self._banks = {
            "keyframes": ((slots, height, 2, width, 3), "uint8"),
            "keyframe_cells": ((slots, 2, 2, *self.cell_shape), "float32"),
            "keyframe_greys": ((slots, *TRACKED_SHAPE), "float32"),
            "ledger": ((slots, LEDGER_WIDTH), "float32"),
        }
        to_units = projection(frame, rig)
        self._projections = np.array([to_units, np.linalg.inv(to_units)], np.float32)
        self._frame, self._poses = np.array(frame, np.float32), poses and rig is not None
        self.no_slot = np.zeros(slots, np.float32)
        self.inpainted_slot = np.eye(slots, dtype=np.float32)[-1]

    def bank(self, ops: Ops, name: str) -> Tensor:
        return ops.state(name, *self._banks[name])

    def memory(self, ops: Ops) -> dict[str, Tensor]:
        """Every bank, and the camera's last motion."""
        banks = {name: self.bank(ops, name) for name in self._banks}
        return {**banks, "last_motion": ops.state("last_motion", (2, 4, 4), "float32")}

    def follow(self, ops: Ops, frames: Tensor, cells: Depth) -> Motion:
        """Find how the camera has moved. What was masked in the last frame is left out of that."""
        pose = ops.input("pose", (4, 4), "float32") if self._poses else ops.constant(np.zeros((4, 4), np.float32))
        moved = ops.run(
            "motion",
            thumbnail=downsample_frames(ops, frames, TRACKED_SHAPE),
            **cells._asdict(),
            ignored=ops.state("last_masked", (2, *self.cell_shape), "float32"),
            frame=ops.constant(self._frame),
            pose=pose,
            projections=ops.constant(self._projections),
            last_grey=ops.state("last_grey", TRACKED_SHAPE, "float32"),
            last_motion=ops.state("last_motion", (2, 4, 4), "float32"),
            last_moving=ops.state("last_moving", LANDMARKS_SHAPE, "float32"),
            skipped=ops.state("skipped", (1,), "float32"),
            keyframe_greys=self.bank(ops, "keyframe_greys"),
            ledger=self.bank(ops, "ledger"),
        )
        ops.keep(last_grey=moved["grey"], last_motion=moved["motion"], last_moving=moved["moving"])
        ops.keep(ledger=moved["new_ledger"], skipped=number(ops, 0))
        return Motion(moved["grey"], moved["slot"], moved["followed"])

    def store(self, ops: Ops, slot: Tensor, keyframe: Keyframe, colours: Tensor, entry: NDArray[np.float32]) -> None:
        """Put a frame into the one-hot `slot`, with its cells' `colours` and its row of the ledger."""
        frames, grey, disparity, validity = keyframe
        cells = ops.run("describe", colours=colours, disparity=disparity, validity=validity)["cells"]
        banks = {name: self.bank(ops, name) for name in self._banks}
        stored = ops.run("store", **banks, frames=frames, cells=cells, grey=grey, entry=ops.constant(entry), slot=slot)
        ops.keep(**dict(zip(banks, stored.values(), strict=True)))

    def store_inpainted(self, ops: Ops, slot: Tensor, keyframe: Keyframe, entry: NDArray[np.float32]) -> None:
        self.store(ops, slot, keyframe, resize_frames(ops, keyframe.frames, self.cell_shape), entry)

    def reproject(self, ops: Ops, window: Window, known: Tensors, **tally: Tensor) -> Tensors:
        """Look up the hole in `window`, of which the present frame has made this much `known`.

        `tally` is the `ledger` and the `slot`, as the windows before have left them.
        """
        corner = ops.constant(np.array(window[:2], np.float32))
        return ops.run("reproject", **known, **self._cells(ops), corner=corner, **tally)

    def reveal(self, ops: Ops, views: Tensor, found: Tensors) -> Tensor:
        """A window's `views`, with the pixels that were `found` for its hole."""
        inputs = {name: found[name] for name in ("hole", "offset", "gain")}
        return ops.run("reveal", frames=views, keyframes=self.bank(ops, "keyframes"), **inputs)["revealed"]

    def review(self, ops: Ops, **present: Tensor) -> Tensor:
        """The cells that the `present` frame disproves."""
        return ops.run("review", **self._cells(ops), ledger=self.bank(ops, "ledger"), **present)["disproved"]

    def strike_out(self, ops: Ops, disproved: Tensor, moving: Tensor) -> None:
        banks = {name: self.bank(ops, name) for name in ("keyframe_cells", "ledger")}
        ops.keep(keyframe_cells=ops.run("strike_out", **banks, disproved=disproved, moving=moving)["remaining"])

    def _cells(self, ops: Ops) -> Tensors:
        return {"keyframe_cells": self.bank(ops, "keyframe_cells"), "frame": ops.constant(self._frame)}
