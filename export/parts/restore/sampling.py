"""Fetching a hole's pixels from the keyframes, once it is known where they are."""

from typing import ClassVar

import torch
from torch import Tensor

from export.format.spec import Port
from export.format.vocabulary import CELL
from export.parts.base import FRAMES, HALF_MAPS, Part, to_frames, to_views
from export.parts.warping import resample
from train.models.imaging import upsample_blocks

MAX_STRETCH = 0.7  # px a px; a steeper change between two cells is an edge


def cell_offsets(places: Tensor, best: Tensor, own: Tensor, size: Tensor) -> Tensor:
    """(3, 2, h, w), along one axis: the px from each cell to its `best` view, and how that changes across and down.

    `places` are all views' and `own` the present frame's, in cells; `size` is a view's, in px. Views have nothing
    between them, so near its ends a cell moves by whole pixels, which a sample does not reach past.
    """
    _, eyes, rows, columns = places.shape
    eye, y, x = (torch.arange(count, device=best.device) for count in (eyes, rows, columns))
    steps = torch.tensor([[0, 0, 0, 1, -1], [0, 1, -1, 0, 0]], device=best.device)[..., None, None, None]
    around = (y[:, None] + steps[0]).clamp(0, rows - 1) * columns + (x + steps[1]).clamp(0, columns - 1)
    there = places.flatten().gather(0, ((best * eyes + eye[:, None, None]) * rows * columns + around).flatten())
    here = own.expand(rows, columns).flatten().gather(0, around.flatten()).view_as(around)
    shift, right, left, below, above = (there.view(5, eyes, rows, columns) - here).split(1)
    stretch = torch.cat([right - left, below - above]) / 2

    start = CELL * (own - 0.5)
    last = (size - CELL).maximum(start)
    moved = (start + CELL * shift).relu().minimum(last)
    is_inner = (moved >= CELL - 1) & (moved <= last - CELL + 1)
    stretch = stretch * (is_inner & (stretch.abs() < MAX_STRETCH))
    return torch.cat([torch.where(is_inner, moved, moved.round()) - start, stretch])


class Reveal(Part):
    """`frames`, with the keyframes' pixels in the `hole`: bicubic, and straight from the frame that saw them.

    A cell's `offset`, the `cell_offsets` for x and then y, leads from these frames to all keyframes as one picture.
    """

    inputs: ClassVar = {
        **{"frames": FRAMES, "hole": HALF_MAPS},
        "keyframes": Port("uint8", ("slots", "source_height", 2, "source_width", 3)),
        "offset": Port("float32", (2, 6, "cell_rows", "cell_columns")),
        "gain": Port("float32", (2, 3, "cell_rows", "cell_columns")),
    }
    outputs: ClassVar = {"revealed": 2}
    on_crops = True

    def forward(
        self, frames: Tensor, hole: Tensor, keyframes: Tensor, offset: Tensor, gain: Tensor
    ) -> tuple[Tensor, ...]:
        views, sheet = to_views(frames), to_views(keyframes.flatten(0, 1).flatten(1, 2)[None])
        y, x = (torch.arange(size, device=frames.device) for size in views.shape[2:])
        shift, across, down = upsample_blocks(offset, CELL, views).unflatten(1, (2, 3)).unbind(2)
        shift = shift + across * (x % CELL - (CELL - 1) / 2) + down * (y % CELL - (CELL - 1) / 2)[:, None]
        grid = torch.stack([shift[:, 0] + x, shift[:, 1] + y[:, None]]).flatten(1, 2)[None]  # one eye above the other
        found = resample(sheet, grid, "bicubic")[0].unflatten(1, (2, -1)).transpose(0, 1).clamp(0, 255)
        in_hole = upsample_blocks(hole[:, None], 2, views) > 0
        return (to_frames(torch.where(in_hole, found * upsample_blocks(gain, CELL, views), views)),)
