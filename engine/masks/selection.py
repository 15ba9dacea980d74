"""What goes: the caller's masks, followed objects and the distance key, united and in both eyes."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from engine.backends.runner import Ops, Tensor
from engine.depth.resizer import Depth, number
from engine.masks.transfer import TO_RIGHT, Transfer


class Masks(NamedTuple):
    """Each is (2, H, W)."""

    objects: Tensor  # as a result reports them
    painted: Tensor  # those, and the rim of a keyed object where its outline is in doubt
    border: Tensor  # on the raw frames: what goes outside the rectified view; see `engine.masks.border`


def unite(ops: Ops, *masks: Tensor) -> Tensor:
    return reduce(lambda some, others: ops.run("unite", masks=some, others=others)["united"], masks)


class Selection:
    """`key_disparity` is the distance key's threshold. With `left_only`, the caller never masks the right eye.

    It keeps what the key took under the name `state`.
    """

    def __init__(self, transfer: Transfer, key_disparity: float | None, left_only: bool, state: str = "keyed") -> None:
        self._transfer, self._key_disparity, self._left_only, self._state = transfer, key_disparity, left_only, state

    def in_both_eyes(self, ops: Ops, frames: Tensor, depth: Depth, tracked: Tensor) -> Tensor:
        return ops.run("widen", masks=self._transfer(ops, frames, depth, tracked, ops.constant(TO_RIGHT)))["widened"]

    def select(self, ops: Ops, frames: Tensor, depth: Depth, masks: Tensor, tracked: Tensor | None) -> Masks:
        """`masks` are the caller's, and `tracked` the followed objects', not yet transferred. Both are overwritten."""
        wanted = ops.constant(TO_RIGHT)
        if not self._left_only:
            wanted = ops.stack([ops.input(f"transfer_{eye}", (1,), "float32") for eye in ("left", "right")])
        nothing = ops.constant(np.zeros(masks.shape, np.uint8))
        sources = [self._transfer(ops, frames, depth, masks, wanted)]
        if tracked is not None:
            sources.append(self.in_both_eyes(ops, frames, depth, tracked))
        objects = unite(ops, *sources)
        if self._key_disparity is None:
            return Masks(objects, objects, nothing)
        before = ops.state(self._state, masks.shape, "uint8")
        key = ops.run("key", masks=before, **depth._asdict(), threshold=number(ops, self._key_disparity))
        ops.keep(**{self._state: key["keyed"]})
        return Masks(unite(ops, objects, key["keyed"]), unite(ops, objects, key["with_rim"]), nothing)
