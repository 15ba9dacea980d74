"""Unlearned cues to a shadow, from the picture, the object's mask and the depth. All are (N, C, h, w)."""

import torch
from torch import Tensor
from torch.nn import functional as F

from train.models.imaging import downsample, downsample_mask, local_mean, resize_bilinear
from train.models.refinement import squash

BLACK = 8.0  # grey levels that are added before a logarithm, so that noise in the dark counts little
_BLOCK = 4  # px, for which the way to the object is found at once
_BEYOND = 9.0  # more than any of the logs


def to_logs(colours: Tensor) -> Tensor:
    return (colours + BLACK).log()


def mean_around(image: Tensor, weight: Tensor, factor: int) -> Tensor:
    """The weighted mean over about three times `factor` px. Where nothing has weight it is the plain mean."""
    weight = weight + 1e-3
    sums, total = (local_mean(F.avg_pool2d(part, factor)) for part in (image * weight, weight))
    return resize_bilinear(sums / total, image)


def top_hat(grey: Tensor, mask: Tensor, radius: int) -> Tensor:
    """How much darker each pixel is than both sides of the narrow strip that it lies in. The object is no side."""

    def greatest(image: Tensor) -> Tensor:
        along_rows = F.max_pool2d(image, (1, 2 * radius + 1), 1, (0, radius))
        return F.max_pool2d(along_rows, (2 * radius + 1, 1), 1, (radius, 0))

    brightest = greatest(downsample_mask(grey - _BEYOND * mask))
    closed = -greatest(-torch.where(brightest > 0, brightest, grey.amax((2, 3), keepdim=True)))
    return (resize_bilinear(closed, grey) - grey) * (1 - mask)


def pixel_places(like: Tensor) -> Tensor:
    """(2, h, w): each pixel's x and y."""
    y, x = (torch.arange(size, device=like.device).float() for size in like.shape[2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))


def _from_object(mask: Tensor, disparity: Tensor) -> tuple[Tensor, Tensor]:
    """The way to the nearest object, as a direction and a nearness; and that object's disparity."""
    share, sums = downsample(torch.cat([mask, mask * disparity], 1), _BLOCK).chunk(2, 1)
    places = pixel_places(share)
    flat = places.flatten(1)
    pull = (2 + (flat[:, :, None] - flat[:, None]).square().sum(0)) ** -2
    values = torch.cat([share, share * places, sums], 1)
    # Einsum stays in FP32 in every exported graph, where MatMul does not.
    total, place, depth = torch.einsum("nci,ij->ncj", values.flatten(2), pull).view_as(values).split([1, 2, 1], 1)
    total = total + 1e-7
    way = place / total - places
    way = way * (1 + way.square().sum(1, keepdim=True)).rsqrt()
    return resize_bilinear(torch.cat([way, total.log() / 3 + 1], 1), mask), resize_bilinear(depth / total, mask)


def geometry_cues(mask: Tensor, disparity: Tensor) -> Tensor:
    """The way to the object (3), the gap in depth to it, both slopes and the relief.

    No scale or offset of the disparity changes them, so they need no calibration.
    """
    way, depth = _from_object(mask, disparity)
    gap = disparity - depth
    gap, disparity = (part / (gap.abs().mean((2, 3), keepdim=True) + 1e-3) for part in (gap, disparity))
    padded = F.pad(disparity, (1, 1, 1, 1), mode="replicate")
    slopes = padded[:, :, 1:-1, 2:] - padded[:, :, 1:-1, :-2], padded[:, :, 2:, 1:-1] - padded[:, :, :-2, 1:-1]
    relief = disparity - mean_around(disparity, 1 - mask, 2)
    return torch.cat([way, 2 * squash(torch.cat([16 * gap, 48 * slopes[0], 48 * slopes[1], 48 * relief], 1))], 1)
