"""Looking at a window on lattices that stretch with the hole, so that a search costs the same whatever its size.

Places are in the window's px, and a pixel spans one unit from its index on. Pairs of numbers are (y, x).
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from train.models.imaging import as_number

_LEAST_SIDE = 48.0
_FREE_ZOOM, _ZOOM_COST = 0.25, 20.0  # the change of scale that a copy bears; and grey levels for each unit more


class Box(NamedTuple):
    start: Tensor  # (2,), as is the end
    end: Tensor

    @classmethod
    def around(cls, mask: Tensor, px: int) -> "Box":
        """Of the ones in an (h, w) `mask` whose pixels are `px` wide."""
        ends = []
        for line in mask.amax(1), mask.amax(0):
            index = torch.arange(line.shape[0], device=mask.device).float()
            last = (line * index).amax(0)
            ends.append(torch.stack([(last - line * (last - index)).amin(0), last + 1]))
        return cls(*(px * torch.stack(ends, 1)).unbind())

    @property
    def size(self) -> Tensor:
        return self.end - self.start

    @property
    def side(self) -> Tensor:
        """Of a square as large, but enough for a patch to show some texture."""
        return (self.size[0] * self.size[1]).sqrt().clamp(min=_LEAST_SIDE)

    def grown(self, px: Tensor) -> "Box":
        return Box(self.start - px, self.end + px)

    def nodes(self, count: int) -> Tensor:
        """(2, count): the centres of so many equal parts, along each axis."""
        return self.start[:, None] + self.size[:, None] * (torch.arange(count, device=self.end.device) + 0.5) / count


def size_of(maps: Tensor, px: int = 1) -> Tensor:
    return px * torch.cat([as_number(size, maps.device) for size in maps.shape[-2:]])


def gradients(map_: Tensor) -> Tensor:
    """(2, h, w): the steps down and across a (1, h, w) map."""
    padded = F.pad(map_[None], (0, 1, 0, 1), mode="replicate")[0]
    return torch.cat([padded[:, 1:, :-1], padded[:, :-1, 1:]]) - map_


def _tents(nodes: Tensor, reach: Tensor, size: int, px: int) -> Tensor:
    """(nodes, size): the weights of a line's pixels, each `px` wide, in the mean around each node; 0 far outside."""
    centres = px * (torch.arange(size, device=nodes.device) + 0.5)
    weights = (1 - (centres - nodes[:, None]).abs() / reach.clamp(min=px)).relu()
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-3)


def means(maps: Tensor, px: int, nodes: Tensor, reach: Tensor) -> Tensor:
    """(C, n, n): (C, h, w) `maps`, averaged out to `reach` around the crossings of (2, n) `nodes`."""
    down, across = (_tents(nodes[axis], reach[axis], maps.shape[1 + axis], px) for axis in (0, 1))
    return down @ maps @ across.T


def at(maps: Tensor, px: int, y: Tensor, x: Tensor) -> Tensor:
    """(C, *places): the nearest pixels of (C, h, w) `maps`, and zeros outside them."""
    count, height, width = maps.shape
    y, x = (y / px).floor(), (x / px).floor()
    row, column = y.clamp(0, height - 1), x.clamp(0, width - 1)
    index = row.long() * width + column.long()
    found = maps.flatten(1).gather(1, index.flatten().expand(count, -1)).unflatten(1, index.shape)
    return found.float() * ((row == y) & (column == x))


class Slides(NamedTuple):
    """Translations in 3-D, each within one plane, as the camera sees them. So floorboards keep their perspective.

    Each takes its anchor by its shift. Disparity is linear on a plane, and `tilt` is its gradient at the anchor over
    its value there, which is all that the homography needs: no calibration enters.
    """

    anchor_y: Tensor
    anchor_x: Tensor
    shift_y: Tensor
    shift_x: Tensor
    tilt_y: Tensor
    tilt_x: Tensor

    @staticmethod
    def strain(zoom: Tensor) -> Tensor:
        """What counts against a copy that is enlarged, and so blurred, or shrunk, and so aliased."""
        return _ZOOM_COST * ((zoom - 1).abs() - _FREE_ZOOM).relu()

    def apply(self, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Where these places go, and the factor on their disparity."""
        y, x = y - self.anchor_y, x - self.anchor_x
        here, there = self.tilt_y * y + self.tilt_x * x, self.tilt_y * self.shift_y + self.tilt_x * self.shift_x
        depth = (1 - here * there).clamp(min=0.2)
        zoom, reach = (1 + there) / depth, (1 + here) / depth
        return self.anchor_y + zoom * y + reach * self.shift_y, self.anchor_x + zoom * x + reach * self.shift_x, zoom
