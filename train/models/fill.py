"""The real-time fill network: twin encoders, fusion aligned by disparity, and a decoder for each eye."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train.models.imaging import (
    downsample,
    downsample_mask,
    in_frame,
    matching_columns,
    pick,
    resize_bilinear,
    swap_eyes,
)
from train.models.layers import Hourglass, conv, conv_relu, unfold_pixels, upsample_nearest
from train.models.surroundings import surroundings

_SCALE = 64  # grey levels to a unit of the network's input and output


class Decoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = conv(3 * width, 2 * width, gain=0.5)
        self.colour = nn.Sequential(conv_relu(2 * width, 2 * width), conv(2 * width, 3 * 4, gain=0.02))

    def forward(self, fused: Tensor, skip: Tensor) -> Tensor:
        return self.colour(F.relu(skip + upsample_nearest(self.up(fused), skip)))


class FillNet(nn.Module):
    """Paints the holes of both eyes, for any mask at any size, by correcting an interpolation of their rims.

    It is also shown that interpolation along rows and along columns, which carries straight edges across any hole.
    """

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.width = width
        middle, coarse, coarsest = 3 * width, 4 * width, 6 * width
        self.stem = conv(4, 2 * width, stride=2, gain=2**0.5)
        self.lines = conv(2 * 3 + 4, 2 * width, 1, gain=1.5)
        self.encoder = nn.Sequential(conv_relu(2 * width, middle, stride=2), conv_relu(middle, middle))
        self.fusion = conv_relu(2 * middle, middle, 1)
        context = Hourglass(coarse, coarsest, conv_relu(coarsest, coarsest), conv_relu(coarsest, coarsest))
        self.context = nn.Sequential(
            Hourglass(middle, coarse, conv_relu(coarse, coarse), context, conv_relu(coarse, coarse)),
            conv_relu(middle, middle),
        )
        self.decoders = nn.ModuleList([Decoder(width), Decoder(width)])

    def forward(self, views: Tensor, hole: Tensor, disparity: Tensor) -> Tensor:
        """Views (2N, 3, h, w) at half the frame's size, from 0 to 255, and disparity at a quarter of it."""
        coarse_hole = downsample_mask(hole)
        around = surroundings(downsample(views), 1 - coarse_hole)
        smooth = around.mean()
        guess = views + hole * (resize_bilinear(smooth, views) - views)
        lines = (around.between() - smooth[:, None]).flatten(1, 2) * (2 / _SCALE)
        lines = self.lines(torch.cat([lines, around.nearness.squeeze(2).sqrt() * coarse_hole], 1))
        skip = F.relu(self.stem(torch.cat([guess / _SCALE - 2, 2 * hole], 1)) + lines)

        own = self.encoder(skip)
        columns = matching_columns(disparity[:, :, ::2, ::2], 8)
        other = pick(swap_eyes(own), columns) * in_frame(columns)
        fused = self.context(self.fusion(torch.cat([own, other], 1)))
        eyes = zip(self.decoders, fused.chunk(2), skip.chunk(2), strict=True)
        correction = torch.cat([decoder(features, detail) for decoder, features, detail in eyes])
        return guess + _SCALE * hole * unfold_pixels(correction.float(), *views.shape[2:])


class WideFillNet(FillNet):
    """The network of the `best` quality."""

    def __init__(self, width: int = 24) -> None:
        super().__init__(width)
