"""The real-time depth network: learned features, self-guided cost aggregation and sub-pixel refinement."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train.models.cost_volume import STRIDE, correlate, peak, right_view
from train.models.imaging import eye_signs, matching_columns, pick, swap_eyes
from train.models.layers import Hourglass, blend, conv, conv_relu, enlarge, mix, neighbours, unfold_pixels, unit_length

SLAB = 4  # slices aggregated together; the number of levels is a multiple of it
_DESCRIPTOR = 16
_COLOUR_FILTERS = 3


class Estimate(NamedTuple):
    """For N pairs: all the left eyes, then all the right eyes. Sizes are rounded up."""

    disparity: Tensor  # (2N, 1, H/2, W/2) or (2N, 1, H, W), px of the full frame
    trust: Tensor  # (2N, 1, H/2, W/2), log-odds that the disparity is right
    logits: Tensor  # (2N, D, H/4, W/4)
    draft: "Estimate | None" = None  # what this one refines


def squash(gaps: Tensor) -> Tensor:
    """Differences in disparity, brought within (-1, 1) for a network to read."""
    return gaps / (gaps.abs() + STRIDE)


class Features(nn.Module):
    """One eye's context and unit-length matching descriptors, at a quarter of the size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.randn(width, 3, 3, 3) / 27**0.5)  # output, row, column, colour
        self.bias = nn.Parameter(torch.zeros(width))
        self.context = conv(width, 2 * width, stride=2, gain=2**0.5)
        self.descriptor = conv(2 * width, _DESCRIPTOR)

    def stem(self, frames: Tensor) -> Tensor:
        """(N, H, W, 3) uint8 to features at half size. Most filters ignore brightness, and so see faint texture."""
        edges, colours = self.filters[:-_COLOUR_FILTERS], self.filters[-_COLOUR_FILTERS:]
        filters = torch.cat([(edges - edges.mean((1, 2), keepdim=True)) / 8, colours / 256])
        if torch.compiler.is_exporting():  # interleaved colours as one wide image: the same sums, with no transpose
            return F.relu(
                F.conv2d(frames.float().flatten(2)[:, None], filters.flatten(2)[:, None], self.bias, (2, 6), (1, 3))
            )
        return F.relu(F.conv2d(frames.float().permute(0, 3, 1, 2), filters.permute(0, 3, 1, 2), self.bias, 2, 1))

    def forward(self, stem: Tensor, shifted: bool = False) -> tuple[Tensor, Tensor]:
        """`shifted` samples 2 px further left, midway between the usual positions. Descriptors are (N, h, w, C)."""
        padded = F.pad(stem, (2, 0, 1, 1)) if shifted else stem
        context = F.relu(F.conv2d(padded, self.context.weight, self.context.bias, 2, 0 if shifted else 1))
        return context, unit_length(self.descriptor(context))


class Exchange(nn.Module):
    """Shows each slab its two neighbours and the strongest response of all, so that slabs can compete."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = conv(4 * width, width, 1, gain=0.5)

    def forward(self, slabs: Tensor, pairs: int) -> Tensor:
        own = slabs.unflatten(0, (pairs, -1))
        padded = F.pad(own, (0, 0, 0, 0, 0, 0, 1, 1))
        seen = torch.cat([own, padded[:, :-2], padded[:, 2:], own.amax(1, keepdim=True).expand_as(own)], 2)
        return F.relu(slabs + self.mix(seen.flatten(0, 1)))


class Aggregation(nn.Module):
    """Self-guided aggregation: one U-Net, which never sees the image, filters every slab of the volume."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = width, 2 * width, 2 * width, 2 * width  # at 1/8 to 1/64 of the frame
        inputs = 2 * SLAB + 1, *widths[:-1]
        self.down = nn.ModuleList(conv_relu(i, w, stride=2) for i, w in zip(inputs, widths, strict=True))
        self.exchange = nn.ModuleList(Exchange(w) for w in widths[2:])
        self.filter = nn.ModuleList(conv_relu(w, w) for w in widths)
        self.up = nn.ModuleList(conv(w, finer, gain=0.5) for w, finer in zip(widths[1:], widths, strict=False))
        self.score = nn.Sequential(conv_relu(width, width), conv(width, 4 * SLAB, gain=2))
        self.sharpness = nn.Parameter(torch.ones(1))

    def forward(self, cost: Tensor, between: Tensor) -> Tensor:
        """Similarities (N, D, h, w) at each level, and 2 px nearer than each, to logits of the same shape."""
        pairs, count, height, width = cost.shape
        best = cost.amax(1, keepdim=True)[:, None].expand(pairs, count // SLAB, 1, height, width).flatten(0, 1)
        slabs = torch.cat([cost.reshape(-1, SLAB, height, width), between.reshape(-1, SLAB, height, width), best], 1)
        features, skips = slabs.contiguous(memory_format=torch.channels_last) if self.training else slabs, []
        for level, (down, smooth) in enumerate(zip(self.down, self.filter, strict=True)):
            features = down(features)
            if level >= 2:
                features = self.exchange[level - 2](features, pairs)
            features = smooth(features)
            skips.append(features)
        for up, skip in zip(reversed(self.up), reversed(skips[:-1]), strict=True):
            features = F.relu(skip + enlarge(up(features), skip))
        scores = unfold_pixels(self.score(features), height, width).reshape(cost.shape)
        return scores.float() + 4 * self.sharpness * (cost + between)


class Refinement(nn.Module):
    """Each of a cell's 2x2 pixels picks among the nine disparities around it, then adds a sub-pixel residual."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.guide = conv(2 * width, width, 1)
        self.cues = conv(9 + 1 + 3 + 1, width, 1, gain=2)
        self.body = nn.Sequential(
            conv_relu(width, width),
            Hourglass(width, 2 * width, conv_relu(2 * width, 2 * width)),
            conv_relu(width, 2 * width),
        )
        self.choice = conv(2 * width, 9 * 4, 1, gain=0.3)
        self.residual = conv(2 * width, 4, 1, gain=0.01)
        self.trust = conv(2 * width, 4, 1, gain=0.1)

    def forward(self, coarse: Tensor, probability: Tensor, contexts: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        around = neighbours(coarse)
        with torch.no_grad():
            other_eye = pick(swap_eyes(coarse), matching_columns(coarse, STRIDE))
            gaps = torch.cat([around, other_eye], 1) - coarse
            cues = squash(gaps), probability.detach(), eye_signs(coarse).expand_as(coarse)
        guide = torch.cat([self.guide(context) for context in contexts])
        features = self.body(F.relu(guide + mix(self.cues, *cues)))
        disparity = blend(around, self.choice(features)) + self.residual(features).float()
        return disparity, self.trust(features).float()


class DepthNet(nn.Module):
    """Disparity for both eyes from one cost volume, for any frame size and any range."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.width = width
        self.features = Features(width)
        self.aggregation = Aggregation(width)
        self.refinement = Refinement(width)

    def forward(self, left: Tensor, right: Tensor, levels: Tensor) -> Estimate:
        """`left` and `right` are (N, H, W, 3) uint8, and `levels` is as `cost_volume` describes."""
        return self.match(self.features.stem(left), self.features.stem(right), levels)

    def match(self, left_stem: Tensor, right_stem: Tensor, levels: Tensor) -> Estimate:
        left_context, wanted = self.features(left_stem)
        right_context, offered = self.features(right_stem)
        _, between = self.features(right_stem, shifted=True)
        logits = self.aggregation(correlate(wanted, offered, levels), correlate(wanted, between, levels))
        logits = torch.cat([logits, right_view(logits, levels)])
        refined = self.refinement(*peak(logits, levels), (left_context, right_context))
        disparity, trust = (unfold_pixels(phases, *right_stem.shape[2:]) for phases in refined)
        return Estimate(disparity, trust, logits)
