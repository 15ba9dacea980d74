"""Putting real pixels over what the masks cover: from earlier frames, or else from the other eye.

Maps are in cells of 4 px unless their shapes say otherwise.
"""

import torch
from torch import Tensor

from train.models.blocks import as_rows, repeat_rows, widen
from train.models.imaging import dilate, in_frame, local_mean, matching_columns, pick, shrink_mask, swap_eyes
from train.models.recall import CELL

_BEND_PX, _EDGE_CELLS, _AGREEMENT_PX = 3.0, 2, 2.0
_CHANGE = 14.0  # grey levels, as a mean over 3x3 cells, beyond which something has moved


def hole_of(masks: Tensor) -> Tensor:
    """What is painted over, at half size: the masks and up to 3 px more, for the object's blurred edge."""
    return dilate(shrink_mask(masks))


def hidden_by(cells: Tensor) -> Tensor:
    """Where measured depth is not to be trusted, given the masked cells: those and about 8 px more."""
    return dilate(cells, 2)


def seen_by_other_eye(hidden: Tensor, disparity: Tensor) -> Tensor:
    """1 where the other eye sees the same point, clear of the object.

    Depth is a guess here, and least sure near its edges, where a wrong one would bring in a piece of another surface.
    """
    columns = matching_columns(disparity, CELL)
    near_edge = dilate(((disparity - local_mean(disparity)).abs() > _BEND_PX).float(), _EDGE_CELLS)
    blocked = torch.maximum(near_edge, -dilate(-hidden))  # a cell less than what is hidden is still more than the hole
    blocked, other_disparity = pick(swap_eyes(torch.cat([blocked, disparity], 1)), columns).chunk(2, 1)
    inside = in_frame(columns - 1) & in_frame(columns + 1)  # with room to resample
    return (1 - near_edge) * (1 - blocked) * (inside & ((other_disparity - disparity).abs() < _AGREEMENT_PX))


def eye_gain(colours: Tensor, hidden: Tensor, disparity: Tensor) -> Tensor:
    """(2, 3, 1, 1): what brings the other eye's colours to each eye's own."""
    columns = matching_columns(disparity, CELL)
    other_colours, other_hidden = pick(swap_eyes(torch.cat([colours, hidden], 1)), columns).split([3, 1], 1)
    shared = (1 - hidden) * (1 - other_hidden) * in_frame(columns)
    own, other = ((part * shared).mean((2, 3), keepdim=True) for part in (colours, other_colours))
    return ((own + 0.1) / (other + 0.1)).clamp(0.5, 2.0)


def has_moved(colours: Tensor, remembered: Tensor, comparable: Tensor) -> Tensor:
    """1 where what is seen is no longer what was remembered."""
    change = (colours - remembered).abs().mean(1, keepdim=True) * comparable
    return (local_mean(change) > _CHANGE).float()


def paste(frames: Tensor, found: Tensor, hole: Tensor, gain: Tensor) -> Tensor:
    """(2, H, W, 3) `frames`, with `found` times each colour's `gain` in the half-size `hole`."""
    _, height, width, _ = frames.shape
    inside = widen(hole, 2, width)
    gain = inside * repeat_rows(widen(gain, CELL, width), 2, hole.shape[2])
    own, other = (as_rows(part) * repeat_rows(by, 2, height) for part, by in ((frames, 1 - inside), (found, gain)))
    return (own + other).view_as(frames)
