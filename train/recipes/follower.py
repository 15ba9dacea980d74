"""Training of the network that follows an object."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import default_collate

from train.data.crops import example
from train.data.datasets import Corpus
from train.data.subjects import SubjectPool
from train.models.cues import Crop, belief, cues, object_disparity, palette, prompted
from train.models.follower import FollowerNet
from train.models.normalisation import folded, normalise
from train.recipes.recipe import Recipe

_MISS = 1.5  # how much worse it is to leave a pixel of the object than to take one of the rest
_GONE_SHARE = 0.05
_HINTED_AGAIN = 3  # one example in so many keeps its box for the second crop, as the passes on a first frame do


def _unroll(model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """The log odds for both crops, their truth, and where they count. The second starts from the first one's answer."""
    colours, maps, guess, kind, corners, back = batch
    crops = [Crop(colours[:, t], maps[:, t, :1], maps[:, t, 1:2]) for t in range(2)]
    is_box, is_point, sure, angle = kind[..., None, None].split(1, 1)

    def moved(first: Tensor, padding: str = "zeros") -> Tensor:
        return F.grid_sample(first, back, padding_mode=padding, align_corners=False)

    with torch.no_grad(), torch.autocast(guess.device.type, enabled=False):
        drawn, hint = prompted(corners, is_box > 0)
        guess, hint = torch.where(is_box + is_point > 0, drawn, guess), hint * (is_box + is_point)
        shown = guess * (1 - maps[:, 0, 3:] * (1 - is_box) * (1 - is_point))
        whole = torch.maximum(guess, (hint > 0.5).float())
        level = object_disparity(crops[0], shown)
        inputs = cues(crops[0], guess, hint, palette(crops[0], shown, whole), level, angle, sure)
    first = model(inputs)

    with torch.no_grad(), torch.autocast(guess.device.type, enabled=False):
        shown, front = (belief(first) * crops[0].inside).split(1, 1)
        whole = torch.maximum(shown, guess * front * (1 - is_box) * (1 - is_point))
        level = object_disparity(crops[1], moved(shown), object_disparity(crops[0], shown))
        again = (torch.arange(len(hint), device=hint.device) % _HINTED_AGAIN == 0).view_as(sure)
        hint, known = moved(hint, "border") * again, palette(crops[0], shown, whole)
        inputs = cues(crops[1], moved(whole), hint, known, level, angle, sure)
    second = model(inputs)
    return torch.cat([first, second]), torch.cat(maps[:, :, 2:].unbind(1)), torch.cat([crop.inside for crop in crops])


def _overlap(found: Tensor, truth: Tensor, inside: Tensor) -> Tensor:
    """Each crop's intersection over union, which is 1 where both are empty."""
    both, either = ((area * inside).sum((1, 2, 3)) + 50 for area in (found * truth, found + truth - found * truth))
    return both / either


class FollowerRecipe(Recipe):
    """`matcher` is a checkpoint of the depth network, so that the follower learns its real mistakes."""

    architecture = FollowerNet
    learning_rate = 0.003
    fine_tuning_rate = 0.05  # it then has no norms
    batch_size = 8

    def __init__(self, corpus: Corpus, seed: int, matcher: Path) -> None:
        self.corpus, self.scenes = corpus, SubjectPool(corpus, seed, matcher)

    def new_model(self, width: int | None = None, init: Path | None = None) -> nn.Module:
        model = super().new_model(width, init)
        return model if init else normalise(model)

    def product(self, model: nn.Module) -> nn.Module:
        return folded(model)

    def sample(self, rng: Generator, step: int) -> tuple[NDArray[Any], ...]:
        other = self.scenes.draw(rng, step) if rng.random() < _GONE_SHARE else None
        return example(rng, self.scenes.draw(rng, step), other, self.corpus.photos)

    def loss(self, model: nn.Module, batch: list[Tensor], progress: float) -> Tensor:
        odds, truth, inside = _unroll(model, batch)
        errors = F.binary_cross_entropy_with_logits(odds, truth, reduction="none") * inside
        shown, front = (errors * (1 + (_MISS - 1) * truth)).mean((0, 2, 3))
        return 3 * shown + 0.5 * front + 1 - _overlap(odds[:, :1].sigmoid(), truth[:, :1], inside).mean()

    @cached_property
    def _held_out(self) -> list[Tensor]:
        rng, pairs = np.random.default_rng(0), self.scenes.held_out(24)
        return default_collate([example(rng, pairs[i % 24], None, ()) for i in range(96)])

    def validate(self, model: nn.Module) -> dict[str, float]:
        """What the masks lack of a perfect overlap, as a percentage: in the second crop, and in the first."""
        odds, truth, inside = _unroll(model, [tensor.to(next(model.parameters()).device) for tensor in self._held_out])
        first, second = (100 * (1 - _overlap((odds[:, :1] > 0).float(), truth[:, :1], inside))).chunk(2)
        return {"followed": float(second.mean()), "first": float(first.mean())}
