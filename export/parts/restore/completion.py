"""The depth behind an object, as the present frame suggests it. Maps are in cells."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.format.vocabulary import CELL
from export.parts.base import CELL_COLOURS, CELLS, HALF_MAPS, MAPS, Part, as_maps, as_planes, to_views
from train.models.completion import CompletionNet
from train.models.imaging import (
    SAME_SURFACE_PX,
    dilate,
    downsample_mask,
    in_frame,
    matching_columns,
    pick,
    swap_eyes,
    upsample_blocks,
)
from train.models.layers import upsample_nearest

_SUSPECT_SHARE = 0.08  # of the hole's area
_RIPPLE_PX = 0.4  # a cell that is twice as far from the mean around it lies at an edge


def object_disparity(observed: Tensor, hidden: Tensor) -> Tensor:
    """The nearest `observed` disparity of the `hidden` cells nearby. The matcher may miss part of an object."""
    return upsample_nearest(dilate(downsample_mask(observed * hidden, 4), 2), observed)


def _median_down(maps: Tensor) -> Tensor:
    """Of each cell and the two above and below it."""
    padded = F.pad(maps, (0, 0, 2, 2), mode="replicate")
    a, b, own, c, d = (padded.narrow(2, start, maps.shape[2]) for start in range(5))
    # The least and the greatest of four cannot be the median of five.
    first, second = a.minimum(b).maximum(c.minimum(d)), a.maximum(b).minimum(c.maximum(d))
    return own.minimum(first.maximum(second)).maximum(first.minimum(second))


def _without_streaks(completed: Tensor) -> Tensor:
    """The network works along rows and columns, and so draws out each error at the rim. Planes and edges stay."""
    completed = _median_down(_median_down(completed).transpose(2, 3)).transpose(2, 3)
    ripple = F.avg_pool2d(F.pad(completed, (2, 2, 2, 2), mode="replicate"), 5, 1) - completed
    return completed + ripple * (2 - ripple.abs() / _RIPPLE_PX).clamp(0.0, 1.0)


class Completion(Part):
    """The network: `disparity` where it is `measured`, and completed elsewhere. Colours count unless `hidden`."""

    inputs: ClassVar = {"colours": CELL_COLOURS, "disparity": CELLS, "measured": CELLS, "hidden": CELLS}
    outputs: ClassVar = {"completed": 0.25}
    architecture = CompletionNet
    on_crops = True

    def forward(self, colours: Tensor, disparity: Tensor, measured: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
        return as_maps(self.network(to_views(colours), *as_planes(disparity, measured, hidden)))


class Reconcile(Part):
    """Makes both eyes' `completed` disparities one surface behind the object. See `update.cells` for `validity`."""

    inputs: ClassVar = {
        "completed": CELLS,
        "observed": CELLS,
        "hidden": CELLS,
        "seen": CELLS,
        "measured": CELLS,
        "trusted": CELLS,
    }
    outputs: ClassVar = {"guess": 0.25, "validity": 0}
    on_crops = True

    def forward(
        self, completed: Tensor, observed: Tensor, hidden: Tensor, seen: Tensor, measured: Tensor, trusted: Tensor
    ) -> tuple[Tensor, ...]:
        completed, observed, hidden = as_planes(completed, observed, hidden)
        completed = torch.where(hidden > 0, _without_streaks(completed), completed)
        nearest = torch.maximum(observed, object_disparity(observed, hidden))
        completed = torch.where(hidden > 0, torch.minimum(completed, nearest), completed)
        # Beside the object each eye sees a strip that the other does not, and its colours show where the edges run.
        columns = matching_columns(completed, CELL)
        other, other_hidden = pick(swap_eyes(torch.cat([completed, hidden], 1)), columns).chunk(2, 1)
        in_strip = (hidden > other_hidden) & in_frame(columns) & (other < completed + 2 * SAME_SURFACE_PX)
        left, own_right = torch.where(in_strip, other, completed).chunk(2)
        right = own_right
        for _ in range(2):
            right = pick(left, matching_columns(torch.cat([left, right]), CELL)[1:])
        return *as_maps(torch.cat([left, torch.where(hidden[1:] > 0, right, own_right)])), trusted * seen * (
            2 * measured - 1
        )


class Uncover(Part):
    """`disparity` without the object, at full size and in cells; and the `validity` of the result as a keyframe.

    What is `behind` replaces it wherever the object kept the matcher from the background, by hiding it from either eye.
    """

    inputs: ClassVar = {
        **{"disparity": MAPS, "hole": HALF_MAPS},
        **{"observed": CELLS, "hidden": CELLS, "front": CELLS, "behind": CELLS, "trusted": CELLS},
    }
    outputs: ClassVar = {"uncovered": 0.25, "cells": 0.25, "validity": 0}
    on_crops = True

    def forward(
        self,
        disparity: Tensor,
        hole: Tensor,
        observed: Tensor,
        hidden: Tensor,
        front: Tensor,
        behind: Tensor,
        trusted: Tensor,
    ) -> tuple[Tensor, ...]:
        hole, observed, hidden, front, behind = as_planes(hole, observed, hidden, front, behind)
        unmatched = pick(swap_eyes(hidden), matching_columns(behind, CELL)) * ((observed - behind).abs() > 1)
        spoilt = torch.maximum(hidden, dilate(unmatched)) * (1 - front)
        within = upsample_blocks(torch.maximum(upsample_blocks(spoilt, 2, hole), hole), 2, disparity)
        uncovered = disparity + (within * (upsample_blocks(behind, CELL, disparity) - disparity[:, None])).squeeze(1)
        inpainted, trusted = dilate(downsample_mask(hole)), trusted[:, None]
        # If the mask has left much of its last place, the object may be in view there, and inpainting draws on it.
        is_sound = ((1 - trusted) * (1 - inpainted)).sum() < _SUSPECT_SHARE * inpainted.sum()
        validity = torch.where(inpainted > 0, -is_sound.float(), trusted)
        return uncovered, *as_maps(observed + spoilt * (behind - observed), validity)
