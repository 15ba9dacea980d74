"""The network's soft colours in both eyes' holes, which synthesis then replaces."""

from typing import ClassVar

import torch
from torch import Tensor

from export.format.vocabulary import CELL, MISSING, Origin
from export.parts.base import CELLS, FRAMES, HALF_MAPS, NUMBER, Part, as_maps, as_planes, to_bytes
from export.parts.blocks import as_rows, repeat_rows, widen
from export.parts.inpaint.network import HALF_VIEWS
from train.models.imaging import (
    dilate,
    downsample,
    downsample_mask,
    eye_gain,
    in_frame,
    matching_columns,
    resize_bilinear,
    sample,
    swap_eyes,
    upsample_blocks,
)

_TINT_PX = 16  # what is finer than this stays as it is in a fill that is partly renewed
_LEAST_FRESH = 24  # blocks of 2x2 px; fewer are too few to show that they have no texture


class Underpaint(Part):
    """`frames` with the `painted` colours where the hole is missing, or everywhere if its `renewal` is 1.

    A lesser renewal brings the old fill's colours that much nearer the new ones, and keeps its texture.

    Outputs:
        guide: the half-size views as underpainted.
        fresh: 1 where they have only the soft colours; and `is_fresh`, whether that is worth a synthesis.
        known: 1 where they show the background, whether real or inpainted earlier.
        filled: 1 where the other eye may copy them: in and beside the hole, clear of what is in front.
        gain: (2, 3, 1, 1), which brings the other eye's colours to each eye's own.
    """

    inputs: ClassVar = {
        **{"frames": FRAMES, "views": HALF_VIEWS, "unseen": HALF_MAPS, "painted": HALF_VIEWS},
        **{"hole": HALF_MAPS, "behind": CELLS, "provenance": CELLS, "renewal": NUMBER},
    }
    outputs: ClassVar = {
        "underpainted": 2,
        "guide": 1,
        "fresh": 0,
        "known": 0,
        "filled": 0,
        "is_fresh": 0,
        "gain": 0.01,
    }
    on_crops = True

    def forward(
        self,
        frames: Tensor,
        views: Tensor,
        unseen: Tensor,
        painted: Tensor,
        hole: Tensor,
        behind: Tensor,
        provenance: Tensor,
        renewal: Tensor,
    ) -> tuple[Tensor, ...]:
        unseen, hole, behind, provenance = as_planes(unseen, hole, behind, provenance)
        is_old = provenance == int(Origin.INVENTED)
        cells = torch.cat([(provenance == MISSING) | (is_old & (renewal >= 1)), is_old & (renewal < 1)], 1)
        fresh, kept = (hole * upsample_blocks(cells.float(), 2, hole)).chunk(2, 1)

        gain = eye_gain(views[:, :, ::2, ::2], downsample_mask(unseen), behind, CELL)
        columns = matching_columns(resize_bilinear(behind, hole), 2)
        other, other_unseen = sample(swap_eyes(torch.cat([painted, unseen], 1)), columns).split([3, 1], 1)
        painted = painted + 0.5 * unseen * other_unseen * in_frame(columns) * (gain * other - painted)

        tint = renewal * kept * resize_bilinear(downsample(kept * (painted - views), _TINT_PX // 2), views)
        added = fresh * painted + tint
        _, height, width, _ = frames.shape
        own, offset = (repeat_rows(widen(term, 2, width), 2, height) for term in (1 - fresh, added))
        underpainted = to_bytes(as_rows(frames) * own + offset).view_as(frames)
        is_fresh = (fresh[0].sum((1, 2)) >= _LEAST_FRESH).float()
        in_front = unseen * (1 - hole)
        filled = torch.maximum(-dilate(-hole), dilate(hole, 2) * (1 - dilate(in_front, 3)))
        return underpainted, views * (1 - fresh) + added, *as_maps(fresh, 1 - unseen + kept, filled), is_fresh, gain
