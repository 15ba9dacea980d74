"""The shadow of a masked object, in one small view.

A *gain* is the logarithm of the factor by which a pixel would be brighter without the object. The *plate* is the
brightest that earlier frames have shown each point.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train.models.imaging import downsample, resize_bilinear
from train.models.layers import Hourglass, conv, conv_relu
from train.models.refinement import squash
from train.models.shadow_cues import geometry_cues, mean_around, pixel_places, top_hat

_FINE_CUES, _COARSE_CUES, _KEYS = 8, 13, 12
_REACH = 7  # px of the quarter-size view, within which the lit level is sought at first


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = conv(width, width, gain=0.7)

    def forward(self, features: Tensor) -> Tensor:
        return features + F.relu(self.change(features))


class _LitLevel(nn.Module):
    """Attention: each place looks over the whole view for its own surface in full light, and takes the colour there."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = conv(width, _KEYS, 1, gain=0.3), conv(width, _KEYS + 1, 1, gain=0.3)

    def forward(self, features: Tensor, logs: Tensor, mask: Tensor, geometry: Tensor) -> Tensor:
        """It starts from what is near, and alike in colour, in depth and in slope."""
        features = F.avg_pool2d(features, 2)
        query, (key, bias) = self.query(features).float(), self.key(features).float().split([_KEYS, 1], 1)
        with torch.autocast(logs.device.type, enabled=False):
            colours, outside, geometry = (F.avg_pool2d(part, 2) for part in (logs, 1 - mask, geometry))
            grey = colours.mean(1, keepdim=True)
            place = (pixel_places(grey) / _REACH).expand(grey.shape[0], -1, -1, -1)
            likeness = torch.cat([place, 12 * (colours - grey), 2 * grey, geometry], 1)
            bias = 2 * bias + 10 * outside + 3 * grey - likeness.square().sum(1, keepdim=True) / 2
            queries = torch.cat([query, likeness, torch.ones_like(grey)], 1).flatten(2)
            keys, values = (part[:, :, ::2, ::2].flatten(2) for part in (torch.cat([key, likeness, bias], 1), colours))
            attention = torch.einsum("nci,ncj->nij", queries, keys).softmax(2)
            return resize_bilinear(torch.einsum("nij,ncj->nci", attention, values).view_as(colours), logs)


class ShadowNet(nn.Module):
    """Says where the shadow is, and mixes its gain from how much darker a pixel is than its surroundings and the plate.

    So it need not measure a shadow's depth or draw its edge: the picture has both.
    """

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.width = width
        fine, middle, coarse = 2 * width, 3 * width, 4 * width
        widest = Hourglass(coarse, coarse, _Residual(coarse), _Residual(coarse))
        wide = Hourglass(middle, coarse, _Residual(coarse), widest, _Residual(coarse))
        self.picture, self.cues = conv(_FINE_CUES, fine, stride=2), conv(_COARSE_CUES, fine, 1)
        self.context = Hourglass(fine, middle, _Residual(middle), wide, _Residual(middle))
        self.lit, self.darker = _LitLevel(fine), conv(3, fine, 1, gain=0.5)
        self.heads = nn.Sequential(conv_relu(fine, width), conv(width, 8, gain=0.1))

    def forward(
        self, logs: Tensor, mask: Tensor, disparity: Tensor, plate: Tensor, known: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each colour's gain if the pixel is in the shadow, and the logit of that. The `plate` counts if `known`."""
        with torch.autocast(logs.device.type, enabled=False):  # the factors bring each cue to a spread of about 1
            outside, lost = 1 - mask, (plate - logs) * known
            near, far = (mean_around(logs, outside, factor) - logs for factor in (2, 8))
            greys = squash(24 * torch.cat([part.mean(1, keepdim=True) for part in (near, far, lost)], 1))
            tint = 4 * (near - near.mean(1, keepdim=True))[:, ::2]
            fine = torch.cat([2 * greys, tint, logs.mean(1, keepdim=True) - 4.8, 2 * mask, known], 1)
            small, small_mask = downsample(logs), (downsample(mask) > 0.6).float()
            grey = small.mean(1, keepdim=True)
            hats = torch.cat([top_hat(grey, small_mask, radius) for radius in (2, 5)], 1)
            exposed = 2 * (grey - grey.mean((2, 3), keepdim=True))
            geometry = geometry_cues(small_mask, disparity[:, :, ::2, ::2])
            coarse = torch.cat([2 * squash(24 * hats), 4 * (small - grey), exposed, geometry], 1)
        fine, coarse = (cues.contiguous(memory_format=torch.channels_last) for cues in (fine, coarse))
        features = self.context(F.relu(self.picture(fine) + self.cues(coarse)))
        darker = (self.lit(features, small, small_mask, geometry[:, 3:6]) - small) * (1 - small_mask)
        heads = self.heads(features + self.darker(2 * squash(24 * darker))).float().contiguous()
        level, share, rest = heads.split([3, 1, 4], 1)
        level = 0.08 + 0.1 * level + 0.5 * level.mean(1, keepdim=True) + (0.4 + share) * darker
        level, logit, *shares = resize_bilinear(torch.cat([level, rest], 1), logs).split([3, 1, 1, 1, 1], 1)
        return level + shares[0] * near + shares[1] * far + (0.5 + shares[2]) * lost, 4 * logit - 2
