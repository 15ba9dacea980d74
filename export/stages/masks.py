"""Deciding what goes, in both eyes."""

from typing import ClassVar

import torch
from torch import Tensor

from export.bundle import Port
from export.stages.base import LEVELS, MAPS, MASKS, StageModule, to_weights
from train.models.masks import carry, distance_key

MATCHED = Port("float32", (2, "matched_height", "matched_width"))


def _to_masks(*weights: Tensor) -> tuple[Tensor, ...]:
    return tuple(part.squeeze(1).to(torch.uint8) for part in weights)


class CarryRight(StageModule):
    """Replaces the right eye's mask with what the left's covers."""

    inputs: ClassVar = {"masks": MASKS, "disparity": MATCHED, "confidence": MATCHED, "levels": LEVELS}
    outputs: ClassVar = {"carried": 0}

    def forward(self, masks: Tensor, disparity: Tensor, confidence: Tensor, levels: Tensor) -> tuple[Tensor, ...]:
        right = carry(masks[:1, None].float(), disparity[:, None], confidence[:1, None], levels)
        return (torch.cat([masks[:1], right.squeeze(1).to(torch.uint8)]),)


class CarryLeft(CarryRight):
    """The same in a mirror, where the right eye is the left."""

    def forward(self, masks: Tensor, disparity: Tensor, confidence: Tensor, levels: Tensor) -> tuple[Tensor, ...]:
        masks, disparity, confidence = (array.flip(0, 2) for array in (masks, disparity, confidence))
        return (super().forward(masks, disparity, confidence, levels)[0].flip(0, 2),)


class Key(StageModule):
    """What is nearer than `threshold`, a disparity. `masks` is what was `keyed` in the frame before."""

    inputs: ClassVar = {"masks": MASKS, "disparity": MAPS, "confidence": MAPS, "threshold": Port("float32", (1,))}
    outputs: ClassVar = {"keyed": 0, "reach": 0}

    def forward(self, masks: Tensor, disparity: Tensor, confidence: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        return _to_masks(*distance_key(to_weights(masks), disparity[:, None], confidence[:, None], threshold))


class Unite(StageModule):
    inputs: ClassVar = {"masks": MASKS, "others": MASKS}
    outputs: ClassVar = {"united": 0}

    def forward(self, masks: Tensor, others: Tensor) -> tuple[Tensor, ...]:
        return _to_masks(torch.maximum(to_weights(masks), to_weights(others)))


class Report(StageModule):
    """Masks as a result holds them."""

    inputs: ClassVar = {"masks": MASKS}
    outputs: ClassVar = {"covered": 0}

    def forward(self, masks: Tensor) -> tuple[Tensor, ...]:
        return (masks.bool(),)
