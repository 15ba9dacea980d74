"""From the left thumbnail's gain to both relit frames."""

from typing import ClassVar

import torch
from torch import Tensor

from export.parts.base import FRAMES, MASKS, to_frames, to_masks, to_views, to_weights
from export.parts.shadows.thumbnails import COLOURS, THUMBNAILS, ShadowPart, Thumbnail
from train.models.imaging import as_number, dilate, downsample, local_mean, matching_columns, resize_bilinear, sample
from train.models.shadow_cues import BLACK, mean_around, to_logs

_FAINT = 0.015  # a gain that is dropped; from twice that, all of it is kept
_UNSEEN = 0.004  # a gain that changes no pixel by more than a grey level
_FLAT = 0.04**2  # a variance of the logs, below which they have no edge for the gain to follow


def _under_the_mask(planes: Tensor, mask: Tensor) -> Tensor:
    """`planes`, continued from around the `mask`. Its pixels are partly background, and the other eye sees more."""
    outside = 1 - mask
    beside = local_mean(planes * outside) + 0.01 * mean_around(planes, outside, 4)
    return torch.where(mask > 0, beside / (local_mean(outside) + 0.01), planes)


def _in_both_eyes(gain: Tensor, disparity: Tensor) -> Tensor:
    """The right eye takes the left one's gain, so the two cannot disagree."""
    columns = matching_columns(disparity * (as_number(gain.shape[3], gain.device) / 2))
    return torch.cat([gain, sample(gain, columns[1:])])


def _guided(gain: Tensor, logs: Tensor, guide: Tensor) -> Tensor:
    """`gain` at the size of the `guide`, with its edges: the fast guided filter (He and Sun), less its blur.

    So a shadow with a sharp edge leaves no line, and no light spills over an outline.
    """
    mean = local_mean(logs)
    covariance = local_mean(gain * logs) - local_mean(gain) * mean
    slope = covariance / (local_mean(logs * logs) - mean * mean + _FLAT)
    gain, slope, logs, most = (resize_bilinear(part, guide) for part in (gain, slope, logs, dilate(gain)))
    return (gain + slope * (guide - logs)).relu().minimum(most)


class Relight(ShadowPart):
    """The `frames` with their `gain`, but for what is in the `masks`; and 1 for each pixel that this has `changed`."""

    inputs: ClassVar = {"frames": FRAMES, "masks": MASKS, "thumbnails": THUMBNAILS, "gain": COLOURS}
    outputs: ClassVar = {"relit": 1, "changed": 0}

    def forward(self, frames: Tensor, masks: Tensor, thumbnails: Tensor, gain: Tensor) -> tuple[Tensor, ...]:
        small, views = Thumbnail.unpack(thumbnails), to_views(frames)
        gain = gain * (gain.mean(0) / _FAINT - 1).clamp(0, 1)
        logs, disparity = _under_the_mask(torch.cat([small.logs, small.disparity], 1), small.mask).split([3, 1], 1)
        gain = _in_both_eyes(_under_the_mask(gain[None], small.mask[:1]), disparity)
        gain = _guided(gain, logs, to_logs(downsample(views)))  # at half size, which spares the finest grain
        changed = (resize_bilinear(gain.amax(1, keepdim=True), views) > _UNSEEN) * (1 - to_weights(masks))
        return to_frames(views + (views + BLACK) * resize_bilinear(gain.exp() - 1, views) * changed), *to_masks(changed)
