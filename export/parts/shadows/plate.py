"""What the keyframes say of the present shadow: how bright each point has been, and how it was relit before."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.parts.base import LEDGER
from export.parts.shadows.thumbnails import KEYFRAME_SHADOWS, THUMBNAILS, ShadowPart, Thumbnail
from export.parts.update.cells import project
from export.parts.update.ledger import FITS, Ledger
from train.models.imaging import as_number, local_mean

_SAME_DEPTH, _SAME_DEPTH_SHARE = 0.012, 0.15  # in the units of a motion, and of the disparity
_MASKED = 0.05  # of a resampled pixel
_ALIKE = 0.12  # in the logs
_STAYED = 0.75  # of the object; a keyframe that masks or shows so much of it in place has its shadow, and is no plate
_STILLNESS = 6  # a keyframe's gain counts by this power of the share of the object that it masks
_UNCHANGED = 0.03  # a change in the logarithm of a point's brightness that is more than noise
_MEMORY, _FADING = 4.0, 0.85  # what the last frame's gain counts beside the present one's, and its loss with each frame


def _reprojected(keyframe_shadows: Tensor, ledger: Ledger, now: Thumbnail) -> tuple[Thumbnail, Tensor, Tensor]:
    """Each keyframe's thumbnail and gain, at the present pixels and exposure; and where it shows them unmasked.

    On the object, what lay behind it counts too, which tells the network that it has moved.
    """
    device, disparity = keyframe_shadows.device, now.disparity[0]
    y, x = ((2 * torch.arange(size, device=device) + 1) / as_number(size, device) - 1 for size in disparity.shape[1:])
    x, y, farther = project(ledger.motion, x, y[:, None], disparity)
    planes, gain = F.grid_sample(keyframe_shadows, torch.stack([x, y], 3), "bilinear", "border", False).split([5, 3], 1)
    then = Thumbnail.unpack(planes)
    then = then._replace(logs=then.logs - ledger.exposure[..., None, None], mask=(then.mask > _MASKED).float())
    nearer = (then.disparity - (disparity / farther)[:, None]) / (_SAME_DEPTH + _SAME_DEPTH_SHARE * disparity.abs())
    is_there = (nearer < 1) & ((nearer > -1) | (now.mask > 0)) & (torch.maximum(x.abs(), y.abs()) < 1)[:, None]
    is_usable = ((ledger.fit > FITS) & (ledger.is_inpainted() == 0))[..., None, None]
    return then, gain, (is_there & is_usable) * (1 - then.mask)


class Plate(ShadowPart):
    """The network's inputs for the left eye, and what `SteadyShadow` needs.

    Outputs:
        logs, mask, disparity: the present `Thumbnail`.
        plate, known: the brightest that a keyframe shows each point, and whether any shows it.
        earlier, weight: the weighted sum of the keyframes' gains, and of those weights. A gain counts for as long as
            its point looks the same, so a shadow that moves leaves no trail.
    """

    inputs: ClassVar = {"thumbnails": THUMBNAILS, "keyframe_shadows": KEYFRAME_SHADOWS, "ledger": LEDGER}
    outputs: ClassVar = {
        **{"logs": 0, "mask": 0, "disparity": 0},
        **{"plate": 0.01, "known": 0, "earlier": 0.01, "weight": 0.02},
    }

    def forward(self, thumbnails: Tensor, keyframe_shadows: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        now, ledger = Thumbnail.unpack(thumbnails[:1]), Ledger.unpack(rows)
        then, gain, is_shown = _reprojected(keyframe_shadows, ledger, now)
        is_alike = is_shown * ((then.logs - now.logs).abs().amax(1, keepdim=True) < _ALIKE)
        was_masked, was_alike = (
            (part * now.mask).sum((2, 3), keepdim=True) / (now.mask.sum() + 1) for part in (then.mask, is_alike)
        )
        known = is_shown * (was_masked + was_alike < _STAYED)
        change = local_mean(is_shown * (then.logs - now.logs).mean(1, keepdim=True)) / _UNCHANGED
        recency = _MEMORY * _FADING ** (ledger.age - 2).clamp(0, 100)[..., None, None]
        weight = is_shown * recency * was_masked**_STILLNESS * (-change.square().clamp(max=20)).exp()
        present = now.logs[0], now.mask[0, 0], now.disparity[0, 0]
        return *present, (then.logs * known).amax(0), known.amax(0)[0], (weight * gain).sum(0), weight.sum(0)[0]
