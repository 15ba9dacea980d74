"""The distance key."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.parts.base import MAPS, MASKS, NUMBER, Part, as_planes, to_masks, to_weights
from train.models.imaging import dilate, downsample, downsample_mask, in_frame, matching_columns
from train.models.layers import upsample_nearest

_TRUSTED = 0.6  # confidence
_CELL, _REACH = 4, 4  # votes are counted in cells of 4x4 samples, and heard 4 cells away
_SLANT = 32  # samples, by which a thing may rise or fall across the margin
_MAJORITY = 0.5
_RIM, _BEYOND_DOUBT = 2, 0.85  # in samples of 2 px, and as a confidence
_HYSTERESIS = 0.06  # of the threshold


def _with_corners(masks: Tensor) -> Tensor:
    """The matcher rounds corners off. What is cut from one has the thing both beside it and above or below."""
    return F.max_pool2d(masks, (1, 3), 1, (0, 1)) * F.max_pool2d(masks, (3, 1), 1, (1, 0))


class Key(Part):
    """What is nearer than `threshold`, a disparity; and the same with its rim, where the outline is in doubt.

    A patch of trusted pixels must vouch for each region, which keeps out speckle. So may one with no confidence at
    all, which is too near to be matched. Nothing is trusted in the margin that one eye alone sees, so what runs into
    that goes on to the frame's edge. What was keyed in the frame before, `masks`, stays so until it is clearly farther,
    so that nothing chatters at the threshold.
    """

    inputs: ClassVar = {"masks": MASKS, "disparity": MAPS, "confidence": MAPS, "threshold": NUMBER}
    outputs: ClassVar = {"keyed": 0, "with_rim": 0}

    def forward(self, masks: Tensor, disparity: Tensor, confidence: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        disparity, confidence = as_planes(disparity[:, ::2, ::2], confidence[:, ::2, ::2])
        held = dilate(downsample_mask(to_weights(masks)), 2)
        near = (disparity > threshold * (1 - _HYSTERESIS * held)).float()
        votes = near * ((confidence > _TRUSTED) | (confidence == 0))
        keyed = near * upsample_nearest(dilate((downsample(votes, _CELL) > _MAJORITY).float(), _REACH), near)
        in_margin = near * ~in_frame(matching_columns(disparity, 2))
        runs_in = F.max_pool2d((keyed * in_margin).amax(3, keepdim=True), (2 * _SLANT + 1, 1), 1, (_SLANT, 0))
        keyed = _with_corners(torch.maximum(keyed, in_margin * runs_in))
        # The frame's outermost samples get no rim, since a raw frame's border, beyond the rectified view, repeats them.
        inner = -F.max_pool2d(-F.pad(torch.ones_like(keyed), (1, 1, 1, 1)), 3, 1)
        with_rim = torch.maximum(_with_corners(keyed), dilate(keyed, _RIM) * (confidence < _BEYOND_DOUBT) * inner)
        return to_masks(upsample_nearest(keyed, masks), upsample_nearest(with_rim, masks))
