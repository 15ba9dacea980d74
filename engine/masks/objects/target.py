"""The order of the follower's parts, which is the same within a frame's step and on the host."""

from typing import NamedTuple

import numpy as np

from engine.backends.runner import Ops, Tensor
from engine.depth.resizer import Depth, number
from export.format.track import SHAPES

NO_HINT = np.zeros(SHAPES["whole"], np.float32)


class View(NamedTuple):
    """The rectified left eye."""

    picture: Tensor
    disparity: Tensor
    confidence: Tensor


class Target(NamedTuple):
    """All that is kept of one object; see `export.format.track`."""

    track: Tensor
    whole: Tensor
    template: Tensor
    palette: Tensor
    thumbnail: Tensor

    @classmethod
    def blank(cls) -> "Target":
        return cls(**{name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()})

    def in_slot(self, slot: int) -> dict[str, Tensor]:
        """By the names that it has in the state, and among a step's outputs."""
        return {f"object{slot}_{name}": tensor for name, tensor in self._asdict().items()}


def aim(ops: Ops, view: View, target: Target) -> tuple[Target, Tensor]:
    """`target` where `view` has it, and the crop of that window."""
    kept = {name: tensor for name, tensor in target._asdict().items() if name != "palette"}
    crop, track, whole, template, thumbnail = ops.run("aim", **view._asdict(), **kept).values()
    return Target(track, whole, template, target.palette, thumbnail), crop


def judge(ops: Ops, view: View, aimed: Target, crop: Tensor, hint: Tensor) -> Tensor:
    """The network's belief."""
    known = {"guess": aimed.whole, "track": aimed.track, "palette": aimed.palette}
    cues = ops.run("follower_cues", crop=crop, hint=hint, width=number(ops, view.disparity.shape[1]), **known)
    return ops.run("follower", **cues)["belief"]


def learn(ops: Ops, aimed: Target, crop: Tensor, belief: Tensor) -> tuple[Target, Tensor]:
    """The target for the next frame, and what is shown of it in its window."""
    known = {"guess": aimed.whole, "track": aimed.track, "template": aimed.template, "palette": aimed.palette}
    track, whole, template, palette, shown = ops.run("learn", crop=crop, belief=belief, **known).values()
    return Target(track, whole, template, palette, aimed.thumbnail), shown


def draw(ops: Ops, view: View, target: Target, shown: Tensor) -> Tensor:
    return ops.run("draw", shown=shown, track=target.track, canvas=view.disparity)["mask"]


def _advance(ops: Ops, view: View, target: Target) -> tuple[Target, Tensor]:
    aimed, crop = aim(ops, view, target)
    return learn(ops, aimed, crop, judge(ops, view, aimed, crop, ops.constant(NO_HINT)))


def follow(ops: Ops, view: View, target: Target) -> tuple[Target, Tensor]:
    """The target for the next frame, and its mask in this one."""
    target, shown = _advance(ops, view, target)
    return target, draw(ops, view, target, shown)


def follow_in_both_eyes(ops: Ops, frames: Tensor, depth: Depth, target: Target) -> tuple[Target, Tensor]:
    """The right eye's mask is empty unless the object is partly hidden. A transfer is to complete it."""
    view = View(*map(ops.left_eye, (frames, *depth)))
    target, shown = _advance(ops, view, target)
    known = {"whole": target.whole, "track": target.track, "palette": target.palette}
    maps = {"disparities": depth.disparity, "confidences": depth.confidence}
    foreseen, track = ops.run("foresee", frames=frames, **maps, **known).values()
    return target, ops.stack([draw(ops, view, target, shown), draw(ops, view, target._replace(track=track), foreseen)])
