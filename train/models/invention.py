"""Painting what no camera has seen: colours from the network, and texture from the surroundings, for both eyes alike.

Colours are worked out at half size. Each 2x2 block then takes its finest detail from one real place.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from train.models.blocks import as_rows, block_means, move_blocks, repeat_rows, widen
from train.models.exemplar import borrow_texture
from train.models.imaging import in_frame, interpolate, matching_columns, pick, sample, shrink, shrink_mask, swap_eyes
from train.models.reveal import eye_gain

Network = Callable[[Tensor, Tensor, Tensor], Tensor]

_RENEWAL = 0.4  # of the colours that were invented earlier, by the network's present ones
_RENEWAL_BLOCKS = 8  # what is finer than this stays as it was invented


def _paint(network: Network, views: Tensor, unseen: Tensor, behind: Tensor, columns: Tensor) -> Tensor:
    """The network's fill, with the two eyes' answers averaged where both are blind."""
    gain = eye_gain(views[:, :, ::2, ::2], shrink_mask(unseen), behind)
    painted = network(views, unseen, behind)
    other, other_unseen = sample(swap_eyes(torch.cat([painted, unseen], 1)), columns).split([3, 1], 1)
    return painted + 0.5 * unseen * other_unseen * in_frame(columns) * (gain * other - painted)


def invent(network: Network, frames: Tensor, fresh: Tensor, kept: Tensor, behind: Tensor) -> Tensor:
    """(2, H, W, 3) `frames` with `fresh` painted anew, and `kept`, which was invented earlier, retouched.

    Those two are (2, 1, H/2, W/2), and `behind` is the background's disparity at a quarter of the size.
    """
    disparity, unseen = interpolate(behind, fresh), fresh + kept
    columns = matching_columns(disparity, 2)
    views = block_means(as_rows(frames))
    painted = _paint(network, views, unseen, behind, columns)

    # The texture is found for the left eye, and the right eye takes it from the same places through its disparity.
    left = torch.cat(borrow_texture(painted[:1], unseen[:1], behind[:1]), 1)
    detail, down, across, weight = torch.cat([left, pick(left, columns[1:])]).split([3, 1, 1, 1], 1)
    eye = torch.arange(2, device=frames.device).view(2, 1, 1, 1)
    moved = as_rows(move_blocks(frames, -eye * fresh, fresh * 2 * down, fresh * (2 * across + eye * disparity.round())))

    drift = interpolate(shrink(kept * (painted - views), _RENEWAL_BLOCKS), fresh)
    colours = views + fresh * (painted + detail - views) + _RENEWAL * kept * drift
    weight = 1 + fresh * (weight - 1)
    _, height, width, _ = frames.shape
    parts = weight, colours - block_means(moved) * weight
    gain, offset = (repeat_rows(widen(part, 2, width), 2, height) for part in parts)
    return (moved * gain + offset).view_as(frames)
