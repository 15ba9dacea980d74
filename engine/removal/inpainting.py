"""Synthesising what no camera has seen, with the real-time networks."""

from collections.abc import Callable
from typing import NamedTuple

from engine.backends.runner import Ops, Tensor, Tensors, Window
from engine.removal.keyframes import Keyframe, Keyframes
from export.format.vocabulary import fresh_entry


class Hole(NamedTuple):
    """What is known of both eyes' hole in one window. All but `hole` is in cells."""

    window: Window
    hole: Tensor  # (2, h / 2, w / 2): what is painted over
    front: Tensor  # what is nearer than the object
    behind: Tensor  # the background's disparity
    provenance: Tensor
    inpaints: Tensor  # (1,): 0 if nothing needs it
    renewal: Tensor  # (1,): how much of what was inpainted before to replace
    sources: Callable[[], Tensors]  # the wider window that texture may come from; see `export.parts.inpaint.synthesis`


class Inpainter:
    """Paints nothing itself. With it, removal only chooses its keyframes."""

    uses_real_pixels = False
    """If not, the keyframes give the depth behind the object and none of its colours."""

    def in_window(self, ops: Ops, views: Tensor, hole: Hole) -> Tensor:
        """`views`, which have what real pixels there are in the hole, with the rest."""
        return views

    def in_frame(self, ops: Ops, frames: Tensor, masks: Tensor, masked: Tensor) -> Tensor:
        """For a method that chooses its own windows: the whole `frames`, given the masks and their cells."""
        return frames

    def keep(self, ops: Ops, keyframes: Keyframes, slot: Tensor, present: Keyframe) -> Tensor:
        """Stores the finished frame if it has a `slot`, so that its fill holds still; and gives the frames to show."""
        if ops.is_needed(slot):
            keyframes.store_inpainted(ops, slot, present, fresh_entry())
        return present.frames


class RealTimeInpainter(Inpainter):
    """Colours from the part called `network`, and texture from the hole's surroundings."""

    uses_real_pixels = True

    def __init__(self, network: str) -> None:
        self._network = network

    def in_window(self, ops: Ops, views: Tensor, hole: Hole) -> Tensor:
        if not ops.is_needed(hole.inpaints):
            return views
        cues = ops.run("inpainting_cues", frames=views, hole=hole.hole, front=hole.front, provenance=hole.provenance)
        painted = ops.run(self._network, **cues, disparity=hole.behind)["painted"]
        known = {"hole": hole.hole, "behind": hole.behind, "provenance": hole.provenance, "renewal": hole.renewal}
        soft = ops.run("underpaint", frames=views, **cues, painted=painted, **known)
        return self.finish(ops, soft, hole) if ops.is_needed(soft["is_fresh"]) else soft["underpainted"]

    def finish(self, ops: Ops, soft: Tensors, hole: Hole) -> Tensor:
        """The views with texture, from the outputs of `underpaint`."""
        maps = {"guide": soft["guide"], "known": soft["known"], "fresh": soft["fresh"], "behind": hole.behind}
        views = ops.run("synthesise", frames=soft["underpainted"], **maps, **hole.sources())["synthesised"]
        return share(ops, views, soft, hole)


def share(ops: Ops, views: Tensor, soft: Tensors, hole: Hole) -> Tensor:
    """`views`, in whose right eye the blocks that were `soft` show the left eye's fill."""
    found = ops.run(
        "share", frames=views, behind=hole.behind, **{name: soft[name] for name in ("fresh", "filled", "gain")}
    )
    inputs = {"hole": found["shared"], "offset": found["offset"], "gain": found["gains"]}
    return ops.run("reveal", frames=views, keyframes=found["keyframes"], **inputs)["revealed"]
