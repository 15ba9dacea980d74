"""Relighting what the object shades. It comes before the hole is filled, so that the fill matches lit surroundings."""

import math

import numpy as np

from engine.backends.runner import Ops, Shape, Tensor, Tensors
from engine.depth.resizer import downsample_frames, resize_frames
from engine.removal.eraser import View
from engine.removal.keyframes import Keyframes, Motion
from export.format.bundle import Bundle
from export.format.vocabulary import SHADOW_PLANES

_THUMBNAIL_PX = 96 * 128  # the area that the network has learned from
_MULTIPLE = 8  # of a thumbnail's sides


def thumbnail_shape(frame: Shape) -> Shape:
    scale = math.sqrt(_THUMBNAIL_PX / (frame[0] * frame[1]))
    height, width = (_MULTIPLE * max(round(side * scale / _MULTIPLE), 2) for side in frame)
    return height, width


class Relighter:
    """The keyframes get relit frames. Beside each, in the same slot, this keeps a thumbnail as the camera saw it."""

    def __init__(self, frame: Shape, keyframes: Keyframes, bundle: Bundle) -> None:
        self._frame, self._keyframes, self._shape = frame, keyframes, thumbnail_shape(frame)
        (self._network,) = bundle.model("relighter", "standard").parts

    def memory(self, ops: Ops) -> Tensors:
        """Its state, which is one more of the keyframes' banks."""
        shape = len(self._keyframes.no_slot), SHADOW_PLANES, *self._shape
        return {"keyframe_shadows": ops.state("keyframe_shadows", shape, "float32")}

    def remember(self, ops: Ops, view: View, motion: Motion) -> None:
        """For a frame from which nothing is removed, and which may show the floor before a shadow falls on it."""
        nothing = ops.constant(np.zeros((2, *self._keyframes.cell_shape), np.float32))
        no_gain = ops.constant(np.zeros((3, *self._shape), np.float32))
        self._store(ops, motion, self._thumbnails(ops, view, nothing), no_gain)

    def relight(self, ops: Ops, view: View, masks: Tensor, motion: Motion) -> tuple[View, Tensor]:
        """`view` without the shadow of what is in `masks`, and the masks of what was relit."""
        masked = ops.run("locate", masks=masks)["masked"]
        if not ops.is_needed(masked):
            self.remember(ops, view, motion)
            return view, ops.constant(np.zeros(masks.shape, np.uint8))
        thumbnails, ledger = self._thumbnails(ops, view, masked), self._keyframes.bank(ops, "ledger")
        cues = ops.run("plate", thumbnails=thumbnails, **self.memory(ops), ledger=ledger)
        earlier = {name: cues.pop(name) for name in ("earlier", "weight")}
        gain = ops.run("steady_shadow", **ops.run(self._network, **cues), **earlier, mask=cues["mask"])["steady"]
        self._store(ops, motion, thumbnails, gain)
        frames, changed = ops.run("relight", frames=view.frames, masks=masks, thumbnails=thumbnails, gain=gain).values()
        return view._replace(
            frames=frames, cell_colours=resize_frames(ops, frames, self._keyframes.cell_shape)
        ), changed

    def _thumbnails(self, ops: Ops, view: View, masked: Tensor) -> Tensor:
        colours, frame = (
            downsample_frames(ops, view.frames, self._shape),
            ops.constant(np.array(self._frame, np.float32)),
        )
        cells = {"masked": masked, "disparity": view.cell_depth.disparity}
        return ops.run("shadow_thumbnails", colours=colours, **cells, frame=frame)["thumbnails"]

    def _store(self, ops: Ops, motion: Motion, thumbnails: Tensor, gain: Tensor) -> None:
        stored = ops.run("store_shadow", **self.memory(ops), thumbnails=thumbnails, gain=gain, slot=motion.slot)
        ops.keep(keyframe_shadows=stored["new_keyframe_shadows"])
