"""Ground truth for pairs that have none, from a depth network that is already trained.

The teacher sees each pair whole and clean, and its pupil only distorted crops, so even an equal has something to teach.
"""

import math
from collections.abc import Sequence
from functools import partial

import torch

from train.data.datasets.lazy import Cache, Lazy
from train.data.scenes import Pair
from train.models.cost_volume import STRIDE, first_levels
from train.models.depth import SLAB
from train.models.fine_depth import FineDepthNet
from train.models.layers import upsample_nearest

_SURE = 0.9
_RANGE_SHARE = 0.25  # of the width


def search_levels(pair: Pair) -> torch.Tensor:
    """For a pair whose disparities are not known."""
    return first_levels(SLAB * math.ceil(_RANGE_SHARE * pair.frames.shape[2] / STRIDE / SLAB))


@torch.no_grad()
def _label(teacher: FineDepthNet, pairs: Sequence[Pair], index: int) -> Pair:
    frames = pairs[index].frames
    estimate = teacher(*torch.from_numpy(frames).chunk(2), search_levels(pairs[index]))
    sure = upsample_nearest(estimate.trust.sigmoid(), estimate.disparity) > _SURE
    return Pair(frames, torch.where(sure, estimate.disparity, torch.nan)[:, 0].numpy())


def model_labelled(pairs: Sequence[Pair], teacher: FineDepthNet) -> Sequence[Pair]:
    """`pairs` with the teacher's disparity where it is sure, and NaN elsewhere. Each is labelled when first drawn."""
    return Lazy(range(len(pairs)), partial(_label, teacher, pairs), Cache())
