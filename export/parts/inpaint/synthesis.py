"""The finished fill: real texture in place of the network's soft colours, once for the left eye and then shared."""

from typing import ClassVar

import torch
from torch import Tensor

from export.format.spec import Port
from export.format.vocabulary import CELL
from export.parts.base import CELLS, FRAMES, HALF_MAPS, Part, to_bytes, to_views
from export.parts.blocks import as_rows, block_means, repeat_rows, take_blocks, widen
from export.parts.inpaint.lattice import Box, Slides, at, gradients
from export.parts.inpaint.looks import Source, Target
from export.parts.inpaint.network import HALF_VIEWS
from export.parts.inpaint.proposals import propose
from export.parts.inpaint.seams import NODES, Quilt, quilt
from export.parts.neighbourhoods import blur
from export.parts.restore.sampling import MAX_STRETCH
from train.models.imaging import (
    downsample,
    in_frame,
    local_mean,
    matching_columns,
    pick,
    resize_bilinear,
    swap_eyes,
)

_SOURCE_CELLS = Port("float32", (2, "source_cell_rows", "source_cell_columns"))
_EDGE = 50.0  # grey levels; a greater error at the rim is the edge of something else, which must not bleed in
_WIDE_SHARE, _FADING = 0.15, 0.1  # of the wider blur; and the weight of no error at all


def _neighbours(quilted: Quilt, axis: int, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each of `count` blocks along an axis: its centre; and (2, count), the nodes either side and their weights."""
    centres = 2 * torch.arange(count, device=quilted.tint.device).float() + 1
    position = (centres - quilted.area.start[axis]) * (NODES / quilted.area.size[axis]) - 0.5
    nodes = position.floor() + torch.arange(2, device=centres.device)[:, None]
    return centres, nodes.clamp(0, NODES - 1).long(), 1 - (nodes - position).abs()


def _mended(error: Tensor, known: Tensor) -> Tensor:
    """The copy's `error` on the rim, continued into the hole: in detail at first, and ever more smoothly."""
    known = known * (error.abs().amax(0) < _EDGE)
    maps = torch.cat([error * known, known])
    coarse = blur(downsample(maps[None], 4), 1.5)
    maps = local_mean(local_mean(maps[None])) + _WIDE_SHARE * resize_bilinear(coarse, maps)
    return maps[0, :3] / (maps[0, 3:] + _FADING)


def _copied(frame: Tensor, target: Target, picture: Tensor, source: Source, quilted: Quilt) -> Tensor:
    """(1, H, W, 3) `frame`, with each `wanted` block of 2x2 px blended from where its four nodes' slides lead."""
    (y, rows, tall), (x, columns, wide) = (_neighbours(quilted, axis, target.wanted.shape[1 + axis]) for axis in (0, 1))
    maps = torch.cat([quilted.slides, quilted.tint])[:, :, columns].permute(0, 2, 1, 3)[:, :, rows]
    slides, tint = maps.flatten(1, 2).split([6, 3])  # (C, 4, h, w)
    y, x, _ = Slides(*slides).apply(y[:, None], x)
    y, x = y + source.corner[0], x + source.corner[1]
    # Nodes may miss a thin part of an object, so each block is checked. One with no source keeps its soft colours.
    weight = (wide[:, None, None] * tall[:, :, None]).flatten(0, 1) * at(source.usable, CELL, y, x)[0]
    weight = weight / weight.sum(0).clamp(min=1e-3)
    _, height, width, _ = frame.shape

    def as_pixels(planes: Tensor) -> Tensor:
        return repeat_rows(widen(planes, 2, width), 2, height)

    copies = as_rows(take_blocks(picture, y - 1, x - 1, height, width))
    copy, tint, share = (
        (copies * as_pixels(weight[:, None])).sum(0, keepdim=True),
        (tint * weight).sum(1),
        weight.sum(0),
    )
    tint = tint + _mended(share * target.colours - block_means(copy)[0] - tint, target.known)
    wanted = target.wanted[None]
    kept = as_rows(frame) * as_pixels(1 - wanted * share)
    return to_bytes(kept + copy * as_pixels(wanted) + as_pixels(wanted * tint)).view_as(frame)


class Synthesise(Part):
    """`frames`, with the left eye's `fresh` blocks copied from a wider window, in which this one starts at `corner`.

    The `source` inputs are that window's frames, at full and half size, and its cells. See `Underpaint` for the rest.
    """

    inputs: ClassVar = {
        **{"frames": FRAMES, "guide": HALF_VIEWS, "fresh": HALF_MAPS, "known": HALF_MAPS, "behind": CELLS},
        "source": Port("uint8", (2, "source_height", "source_width", 3)),
        "source_half": Port("uint8", (2, "source_half_height", "source_half_width", 3)),
        **{"source_validity": _SOURCE_CELLS, "source_disparity": _SOURCE_CELLS, "corner": Port("float32", (2,))},
    }
    outputs: ClassVar = {"synthesised": 2}
    on_crops = True

    def forward(
        self,
        frames: Tensor,
        guide: Tensor,
        fresh: Tensor,
        known: Tensor,
        behind: Tensor,
        pictures: Tensor,
        halves: Tensor,
        validity: Tensor,
        disparity: Tensor,
        corner: Tensor,
    ) -> tuple[Tensor, ...]:
        target = Target.of(guide[0], known[0], fresh[0], behind[0])
        source, hole = Source.of(to_views(halves[:1])[0], validity[0], disparity[0], corner), Box.around(fresh[0], 2)
        slides = propose(target, source, hole, frames[0], pictures[0])
        left = _copied(frames[:1], target, pictures[0], source, quilt(target, source, hole, slides))
        return (torch.cat([left, frames[1:]]),)


class Share(Part):
    """What `Reveal` needs to give the right eye's `fresh` blocks the left eye's fill, at the depth `behind` them."""

    inputs: ClassVar = {
        **{"frames": FRAMES, "fresh": HALF_MAPS, "filled": HALF_MAPS, "behind": CELLS},
        "gain": Port("float32", (2, 3, 1, 1)),
    }
    outputs: ClassVar = {"keyframes": 0, "shared": 0, "offset": 0.1, "gains": 0.01}
    on_crops = True

    def forward(
        self, frames: Tensor, fresh: Tensor, filled: Tensor, behind: Tensor, gain: Tensor
    ) -> tuple[Tensor, ...]:
        columns = matching_columns(resize_bilinear(behind[:, None], filled), 2)
        is_filled = pick(swap_eyes(filled[:, None]), columns) * in_frame(columns)
        shared = fresh * is_filled[:, 0] * torch.arange(2, device=frames.device)[:, None, None]
        slopes = gradients(behind[1:]).flip(0) / CELL
        along_rows = torch.cat([behind[1:], slopes * (slopes.abs() < MAX_STRETCH)])
        offset = torch.cat([along_rows, torch.zeros_like(along_rows)]).expand(2, -1, -1, -1)
        return frames.transpose(0, 1)[None], shared, offset, gain * torch.ones_like(behind[:, None])
