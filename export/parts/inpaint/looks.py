"""What synthesis compares between the hole and its surroundings."""

from typing import NamedTuple

import torch
from torch import Tensor

from export.format.vocabulary import SOURCE_REACH
from export.parts.inpaint.lattice import Box, gradients, size_of
from train.models.imaging import dilate, downsample, local_mean
from train.models.surroundings import surroundings

_GRAIN_WEIGHT, _GRAIN_FLOOR = 13.0, 0.4  # grey levels that a unit of grain counts as; and the least contrast
_SURFACE_PX, _SURFACE_SHARE = 3.0, 0.15  # by which a disparity may miss that of its surface


def _grain(colours: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """In cells: the strength of the finest texture down and across, and 1 where enough is `known` to tell.

    Without it a plain place is every texture's best match, since two samples of one texture never line up.
    """
    grey, known = colours.mean(0)[None, None], -dilate(-known[None, None])
    steps = gradients(grey[0]).abs()[None]
    contrast, count = local_mean(downsample(torch.cat([steps * known, known], 1))).split([2, 1], 1)
    return _GRAIN_WEIGHT * (contrast / (count + 1e-3) + _GRAIN_FLOOR).sqrt(), (count > 0.2).float()


class Target(NamedTuple):
    """The window that has the hole. The first three are at half size, and the last two in cells."""

    colours: Tensor  # (3, h, w), with the network's guess in the hole; others are (1, h, w)
    known: Tensor  # 1 for the background, whether real or inpainted earlier
    wanted: Tensor
    grain: Tensor  # (2, h, w); in the hole, that of its rim
    disparity: Tensor

    @classmethod
    def of(cls, colours: Tensor, known: Tensor, wanted: Tensor, disparity: Tensor) -> "Target":
        return cls(colours, known[None], wanted[None], surroundings(*_grain(colours, known)).mean()[0], disparity[None])


class Source(NamedTuple):
    """The wider window that texture is copied from. The colours are at half size, and the rest in cells."""

    colours: Tensor
    usable: Tensor  # 0 on and around all objects
    grain: Tensor
    disparity: Tensor
    corner: Tensor  # (2,): where the target's window starts in this one

    @classmethod
    def of(cls, colours: Tensor, validity: Tensor, disparity: Tensor, corner: Tensor) -> "Source":
        usable = -dilate(-validity.abs()[None, None])[0]
        return cls(colours, usable, _grain(colours, torch.ones_like(colours[0]))[0][0], disparity[None], corner)

    def around(self, hole: Box) -> Box:
        """What is searched, in the target's px."""
        near = hole.grown(SOURCE_REACH * hole.side)
        return Box(near.start.maximum(-self.corner), near.end.minimum(size_of(self.colours, 2) - self.corner))


def off_surface(disparity: Tensor, expected: Tensor) -> Tensor:
    """Above 1 where `disparity` is of a nearer surface than the `expected` one, and below -1 of a farther one."""
    return (disparity - expected) / (_SURFACE_PX + _SURFACE_SHARE * expected.abs())
