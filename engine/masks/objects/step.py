"""Following objects within a frame's step, so that a GPU has one graph and the host waits for nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from engine.backends.runner import Ops, Tensor, Tensors, Window
from engine.frame import Array
from engine.masks.objects.target import Target, View, follow_in_both_eyes
from engine.masks.selection import unite
from export.format.track import SHAPES

if TYPE_CHECKING:
    from engine.step import Sight

Finish: TypeAlias = Callable[[Ops, "Sight", Callable[[], Tensor]], Tensors]
"""The rest of a step. It is given a function for the followed objects' masks, which are yet to be transferred."""


def shared_view(ops: Ops, sight: "Sight") -> Tensors:
    """Outputs for the host. The picture is a copy, since the frames are painted on."""
    frames = ops.crop(sight.frames, Window(0, 0, *sight.frames.shape[1:3]))
    return {f"left_{name}": ops.left_eye(both) for name, both in zip(View._fields, (frames, *sight.depth), strict=True)}


def view_in(outputs: Mapping[str, Array]) -> View:
    """What `shared_view` gave, on the host."""
    return View(*(np.asarray(outputs[f"left_{name}"]) for name in View._fields))


def target_in(outputs: Mapping[str, Array], slot: int) -> Target:
    """What a `Following` gave of one slot, on the host."""
    return Target(*(np.array(outputs[name]) for name in Target.blank().in_slot(slot)))


def in_left_eye(ops: Ops, mask: Tensor) -> Tensor:
    return ops.stack([mask, ops.constant(np.zeros(mask.shape, np.uint8))])


@dataclass(frozen=True)
class Following:
    """A `Step` that follows the objects in so many `slots` of the state, which are among its outputs too."""

    see: Callable[[Ops], "Sight"]
    finish: Finish
    slots: int
    shares_view: bool

    def __call__(self, ops: Ops) -> Tensors:
        sight = self.see(ops)
        outputs = shared_view(ops, sight) if self.shares_view else {}

        def tracked() -> Tensor:
            masks = []
            for slot in range(self.slots):
                shapes = Target(**SHAPES).in_slot(slot)
                target = Target(*(ops.state(name, shape, "float32") for name, shape in shapes.items()))
                if slot == 0 or ops.is_needed(target.track):
                    target, both = follow_in_both_eyes(ops, sight.frames, sight.depth, target)
                    masks.append(both)
                ops.keep(**target.in_slot(slot))
                outputs.update(target.in_slot(slot))
            return unite(ops, *masks)

        return self.finish(ops, sight, tracked) | outputs
