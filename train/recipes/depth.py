"""Supervised training of the real-time depth network."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from train.data.augment import photograph, reframe
from train.data.scenes import Pair
from train.models.cost_volume import STRIDE, first_levels
from train.models.depth import SLAB, DepthNet, Estimate
from train.models.fine_depth import FineDepthNet
from train.models.layers import enlarge
from train.recipes.recipe import Recipe

_CROP = 192, 384
_LEVELS = 24
_REAL_SHARE = 0.3
_WRONG_PX = 2.0
_CONVERGED_EVERY = 5  # steps; their range starts below zero, so what one eye alone sees lies at the other side
_MISALIGNED_SHARE, _MISALIGNED_PX = 0.3, 1.0
_LEAST_ZOOM, _ZOOM_SPAN = 0.88, 0.7  # of real pairs
_ERROR_WEIGHT, _TRUST_WEIGHT = 2, 0.3


def _volume_loss(logits: Tensor, truth: Tensor, in_range: Tensor) -> Tensor:
    """The volume learns the share of each block's pixels at each level. `truth` is at half size."""
    nearest = logits.shape[1] - 1
    position = F.pixel_unshuffle((nearest - truth / STRIDE).clamp(0, nearest - 1e-3), 2)
    index, log_probability = position.long(), logits.log_softmax(1)
    likelihood = log_probability.gather(1, index).lerp(log_probability.gather(1, index + 1), position - index)
    return -(likelihood * F.pixel_unshuffle(in_range, 2)).mean()


def depth_loss(estimate: Estimate, truth: Tensor, phase: int = 0, low: float = 0) -> Tensor:
    """`truth` is at full size, with NaN where unknown. The search starts at `low` px.

    Maps at half size learn pixel `phase` of each 2x2 block. The loss on the disparity is concave, so that at an edge it
    pays to pick one surface and not to blend two. Pixels out of range teach only distrust.
    """

    def at_size(image: Tensor, like: Tensor) -> Tensor:
        return image if image.shape == like.shape else image[:, :, phase // 2 :: 2, phase % 2 :: 2]

    wanted = at_size(truth, estimate.disparity) - low
    known, in_range = wanted.isfinite(), ((wanted >= 0) & (wanted <= STRIDE * (estimate.logits.shape[1] - 1))).float()
    wanted = wanted.nan_to_num()
    error = (estimate.disparity - low - wanted).abs()
    right, counted = (at_size(flag, estimate.trust).float() for flag in (error < _WRONG_PX, known))
    trust = F.binary_cross_entropy_with_logits(estimate.trust, right, counted)
    own = _ERROR_WEIGHT * (error.log1p() * in_range).mean() + _TRUST_WEIGHT * trust
    if estimate.draft:
        return own + depth_loss(estimate.draft, truth, phase, low)
    return own + _volume_loss(estimate.logits, wanted, in_range)


class DepthRecipe(Recipe):
    architecture: ClassVar[type[nn.Module]] = DepthNet
    learning_rate = 0.0025
    fine_tuning_rate = 0.25
    batch_size = 2

    def sample(self, rng: Generator, step: int) -> tuple[NDArray[Any], ...]:
        if (unlabelled := self.corpus.unlabelled) and rng.random() < _REAL_SHARE:
            pair = unlabelled[int(rng.integers(len(unlabelled)))]
        else:
            pair = self.draw_pair(rng, step, _REAL_SHARE)
        zoom = 1.0 if pair.frames.shape[1:3] == self.scene_shape else _LEAST_ZOOM + _ZOOM_SPAN * rng.random() ** 2
        lowest = 0 if step % _CONVERGED_EVERY else -(step // _CONVERGED_EVERY % _LEVELS)
        misalign, spare = _MISALIGNED_PX * (rng.random() < _MISALIGNED_SHARE), -STRIDE * lowest
        pair = reframe(rng, pair, (_CROP[0], _CROP[1] + spare), zoom, STRIDE * (_LEVELS - 1), misalign)
        frames, truth = (
            np.stack([left[:, spare:], right[:, : _CROP[1]]]) for left, right in (pair.frames, pair.disparity)
        )
        return photograph(rng, frames), truth - spare, np.array([step % 4, lowest])

    def loss(self, model: nn.Module, batch: list[Tensor], progress: float) -> Tensor:
        frames, truth, settings = batch
        phase, lowest = settings[0].tolist()
        estimate = model(frames[:, 0], frames[:, 1], first_levels(_LEVELS, frames.device) + lowest)
        return depth_loss(estimate, truth.transpose(0, 1).flatten(0, 1)[:, None], phase, STRIDE * lowest)

    @cached_property
    def _held_out(self) -> dict[str, Sequence[Pair]]:
        return {"real": self.corpus.validation, "procedural": self.scenes.held_out(12)}

    def validate(self, model: nn.Module) -> dict[str, float]:
        """Percentage of all pixels, occluded ones too, that are more than 2 px wrong in either eye."""
        device = next(model.parameters()).device

        def bad(pair: Pair) -> float:
            left, right = torch.from_numpy(pair.frames).to(device).chunk(2)
            levels = first_levels(max(32, SLAB * math.ceil(np.nanmax(pair.disparity) / STRIDE / SLAB)), device)
            disparity = enlarge(model(left, right, levels).disparity, left[..., 0])
            error = np.abs(disparity[:, 0].cpu().numpy() - pair.disparity)
            return 100 * float(np.mean(error[np.isfinite(error)] > _WRONG_PX))

        return {
            f"{name}_bad2": float(np.mean([bad(p) for p in pairs])) for name, pairs in self._held_out.items() if pairs
        }


class FineDepthRecipe(DepthRecipe):
    architecture = FineDepthNet
    learning_rate = 0.0015
