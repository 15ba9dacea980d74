"""What the follower's network is shown of a window around an object. Maps are (N, C, CROP, CROP)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from train.models.imaging import dilate

CROP, CUES, BINS = 128, 16, 16  # px of the window's crop; channels; bins of each colour channel
GUESS = 12  # the channel that is 1 where the object is expected, and -1 where it is not
POINT_WINDOW = 0.35  # of the frame's width: where a point's object is first sought
_STEP = 4  # px between the samples from which a palette and the object's disparity are found
_BLEND = 1.4  # bins over which a sample counts
_RARE = 2e-3  # share of a palette, under which a colour says little
_BAND, _NOISE_PX = 0.15, 0.7  # most of the object lies within this share of its disparity, and this much more
_QUORUM = 0.05  # of the object must be near its last disparity, to measure it anew
_SPOT = 0.025  # of the window: the radius of a point
_FAR_PX = 2.0  # keeps a disparity near zero from making every difference vast


class Crop(NamedTuple):
    """Outside the frame the confidence is -1."""

    colours: Tensor  # 0 to 255
    disparity: Tensor  # px of the frame
    confidence: Tensor

    @property
    def inside(self) -> Tensor:
        return (self.confidence >= 0).float()


def window_size(extent: Tensor) -> Tensor:
    """The (..., 2) sides of the window for an object of this `extent`, both in px."""
    return (1.2 * extent + 0.15 * extent.amax(-1, keepdim=True) + 12).clamp(min=80)


def prompted(corners: Tensor, is_box: Tensor) -> tuple[Tensor, Tensor]:
    """The guess and the hint for a box, or else a point. Its (N, 2, 2) `corners` run from -0.5 to 0.5 in the window."""
    places = (torch.arange(CROP, device=corners.device) + 0.5) / CROP - 0.5
    low, high = corners[:, 0, :, None], corners[:, 1, :, None]
    x, y = ((places - (low + high) / 2) / ((high - low) / 2).clamp(min=_SPOT)).square()[:, :, None, None].unbind(1)
    y = y.transpose(2, 3)
    boxed, spot = (torch.maximum(x, y) < 1).float(), (1 - (x + y) / 8).relu() ** 4
    return torch.where(is_box, boxed * (0.7 - 0.3 * (x + y)), spot), torch.where(is_box, 2 * boxed - 1, 2 * spot)


def belief(odds: Tensor) -> Tensor:
    """From the network's log odds: exactly 0 and 1 where it is sure."""
    return (0.5 + 0.35 * odds).clamp(0, 1)


def _squash(values: Tensor) -> Tensor:
    return values / (1 + values.abs())


def _sparse(maps: Tensor) -> Tensor:
    return maps[..., _STEP // 2 :: _STEP, _STEP // 2 :: _STEP]


def _bins(colours: Tensor) -> Tensor:
    """From 0 to `BINS`: brightness, and two hues, which are finest near grey and do not change in shade."""
    first, second, third = colours.split(1, 1)
    total = first + second + third
    hues = _squash(torch.cat([9 * (first - third), 6 * (2 * second - first - third)], 1) / (total + 100))
    return (torch.cat([total / 768, 0.5 + 0.55 * hues], 1) * BINS).clamp(0.0, BINS - 0.5)


def palette(crop: Crop, shown: Tensor, whole: Tensor) -> Tensor:
    """(N, 2, BINS ** 3): how common each colour is where the object is `shown`, and around the `whole` of it."""
    weights = torch.cat([_sparse(shown), 1 - dilate(_sparse(whole))], 1) * _sparse(crop.inside)
    weights = weights.flatten(2) / (weights.sum((2, 3))[..., None] + 1e-3)
    centres = torch.arange(BINS, device=shown.device) + 0.5
    distances = (_bins(_sparse(crop.colours)).flatten(2)[:, :, None] - centres[:, None]) / _BLEND
    first, second, third = (1 - distances.abs()).relu().unbind(1)
    rows = (weights[:, :, None] * first[:, None]).flatten(1, 2)
    hues = (second[:, :, None] * third[:, None]).flatten(1, 2)
    return (hues @ rows.transpose(1, 2)).transpose(1, 2).reshape(-1, 2, BINS**3)


def colour_odds(crop: Crop, colours: Tensor) -> Tensor:
    """Two logarithms: how much commoner each pixel's colour is on the object than around it, and how common on it."""
    first, second, third = _bins(crop.colours).floor().split(1, 1)
    index = ((first * BINS + second) * BINS + third).long().flatten(2).expand(-1, 2, -1)
    own, around = (colours / _RARE + 1).log().split(1, 1)
    return torch.cat([own - around, own - 2], 1).gather(2, index).unflatten(2, (CROP, CROP))


def object_disparity(crop: Crop, shown: Tensor, last: Tensor | None = None) -> Tensor:
    """(N, 1, 1, 1): the commonest disparity where it is `shown`, by mean shift from the `last` or from the mean."""
    disparity, confidence = _sparse(crop.disparity), _sparse(crop.confidence)
    weights = _sparse(shown) * (confidence + 0.1).relu() + 1e-6
    weights = weights / weights.sum((2, 3), keepdim=True)
    level = (weights * disparity).sum((2, 3), keepdim=True) if last is None else last
    for _ in range(2):
        gaps = disparity - level
        near = weights / (1 + (gaps / (_BAND * level.abs() + _NOISE_PX)) ** 4)
        level = level + (near * gaps).sum((2, 3), keepdim=True) / (near.sum((2, 3), keepdim=True) + _QUORUM)
    return level


def relief(disparity: Tensor, level: Tensor, angle: Tensor) -> Tensor:
    """How far each pixel is before an object at disparity `level`, in sizes of a window that spans this `angle`."""
    return (disparity - level) / ((level.abs() + _FAR_PX) * angle)


def cues(
    crop: Crop, guess: Tensor, hint: Tensor, colours: Tensor, level: Tensor, angle: Tensor, sure: Tensor
) -> Tensor:
    """The network's input.

    Args:
        guess: from 0 to 1, where the object is expected, with what is hidden of it.
        hint: 1 within the user's box and -1 outside it, or a spot of 2 on their point, or zeros.
        colours: its `palette`.
        level: its disparity. This and the rest are (N, 1, 1, 1).
        angle: the window's size over the focal length, roughly.
        sure: 1 if the guess stems from a segmenter's outline, and 0 if it stems from the network's own.
    """
    inside, depth = crop.inside, relief(crop.disparity, level, angle)
    centred = crop.colours - _sparse(crop.colours).mean((2, 3), keepdim=True)
    contrast = _sparse(centred).abs().mean((1, 2, 3), keepdim=True) + 6
    shades = centred / (1.5 * contrast)
    hues = _squash(6 * (shades[:, :2] - shades[:, 1:]))
    odds = colour_odds(crop, colours) / 2.5
    padded = F.pad(depth, (0, 0, 2, 2), mode="replicate")
    slope = 24 * (padded[:, :, 4:] - padded[:, :, :-4])  # which tells a floor from what stands on it
    depths = 1.5 * _squash(torch.cat([depth, 5 * depth, (crop.disparity - level) / 2, slope], 1))
    seen = torch.cat([shades, hues, odds, depths], 1) * inside
    return torch.cat([seen, crop.confidence, 2 * guess - 1, hint, (2 * guess - 1) * sure, sure.expand_as(hint)], 1)
