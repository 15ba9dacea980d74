"""Training of the network that finds an object's shadow."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import default_collate

from train.data.datasets import Corpus
from train.data.shadow_pool import SHAPE, ShadowPool
from train.data.shadows import example, random_patterns
from train.losses import activity_penalties, masked_mean
from train.models.shadows import ShadowNet
from train.recipes.recipe import Recipe

_FAINT, _CLEAR = 0.02, 0.06  # gains between which a pixel comes to count as shadow
_SPOILING, _SPOILT = 1.2, 4.0  # the weight of errors outside the shadow, and the squared error from which it levels off
_UNSEEN = 0.25  # a squared error in grey levels, over the whole view, that is not worth lowering
_FINDING = 3.0  # the weight of saying where the shadow is
_DARKER_SHARE = 0.8
_CROP, _WHOLE_EVERY = (64, 80), 2
_HELD_OUT_STAGES = 24


def _darkening(record: np.void) -> float:
    return cv2.norm(record["view"], record["unshaded"], cv2.NORM_L2, (~record["mask"]).view(np.uint8))


def _errors(model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Squared errors in grey levels, after relighting and before; how far each pixel is shadow, and its logit."""
    *inputs, truth, counted = (
        each[:, None] if each.ndim == 3 else each.permute(0, 3, 1, 2).contiguous() for each in batch
    )
    gain, logit = model(*inputs)
    gain, lit = gain * logit.sigmoid(), (inputs[0] + truth).exp()
    after, before = ((lit * error).square().mean(1, keepdim=True) * counted for error in (gain - truth, truth))
    return after, before, ((truth.mean(1, keepdim=True) - _FAINT) / (_CLEAR - _FAINT)).clamp(0, 1), logit


class ShadowRecipe(Recipe):
    architecture = ShadowNet
    learning_rate = 0.003
    fine_tuning_rate = 0.7
    batch_size = 16

    def __init__(self, corpus: Corpus, seed: int) -> None:
        super().__init__(corpus, seed)
        self._pool, self._patterns = ShadowPool(corpus, seed), random_patterns(corpus.photos)

    def sample(self, rng: Generator, step: int) -> tuple[NDArray[Any], ...]:
        """Of two records, mostly the one with more shadow. Every other step looks only at the object's foot."""
        records = [self._pool.draw(rng, step) for _ in range(2)]
        record, other = sorted(records, key=_darkening, reverse=True) if rng.random() < _DARKER_SHARE else records
        return tuple(example(rng, record, other, _CROP if step % _WHOLE_EVERY else SHAPE, self._patterns))

    def loss(self, model: nn.Module, batch: list[Tensor], progress: float) -> Tensor:
        """Each view's error in the shadow counts in decibels, so that a faint one matters; the rest's as it is."""
        with activity_penalties(model) as penalties:
            after, _, shadow, logit = _errors(model, batch)
        inside, outside = ((after * part).mean((1, 2, 3)) for part in (shadow, 1 - shadow))
        error = (inside + _UNSEEN).log() + _SPOILING * (outside / _SPOILT).log1p()
        finding = (1 + shadow) * F.binary_cross_entropy_with_logits(logit, shadow, reduction="none")
        return error.mean() + _FINDING * masked_mean(finding, batch[-1][:, None]) + sum(penalties)

    @cached_property
    def _held_out(self) -> list[Tensor]:
        rng = np.random.default_rng(0)
        records = np.concatenate([self._pool.stage(index, held_out=True) for index in range(_HELD_OUT_STAGES)])
        pairs = zip(records, records[::-1], strict=True)
        return default_collate([tuple(example(rng, one, other, SHAPE, self._patterns)) for one, other in pairs])

    def validate(self, model: nn.Module) -> dict[str, float]:
        """The loss; the mean change of the error in a shadow, in dB; and the percentage of the rest that is spoilt."""
        batch = [tensor.to(next(model.parameters()).device) for tensor in self._held_out]
        after, before, shadow, _ = _errors(model, batch)
        left, given = ((error * shadow).mean((1, 2, 3)) for error in (after, before))
        return {
            "loss": float(self.loss(model, batch, 1)),
            "shadow_db": float(10 * torch.log10(left / given)[given > _UNSEEN].mean()),
            "spoilt": 100 * float(masked_mean(after > 16**2, shadow == 0)),
        }
