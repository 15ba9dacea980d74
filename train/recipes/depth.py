"""Supervised training of the real-time depth networks, on rooms, layered scenes and real pairs."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from train.data.augment import photograph, reframe
from train.data.camera import record
from train.data.datasets import Corpus
from train.data.pool import RoomPool, ScenePool
from train.data.scenes import Pair
from train.data.textures import Shape
from train.losses import activity_penalties
from train.models.cost_volume import STRIDE, first_levels
from train.models.depth import SLAB, DepthNet
from train.models.fine_depth import FineDepthNet
from train.models.layers import upsample_nearest
from train.recipes.depth_loss import depth_loss
from train.recipes.recipe import Recipe, as_views

# Strips teach matching cheaply, and tall crops teach wide context. A thumbnail is a whole frame with very near things.
_STRIP, _TALL, _THUMBNAIL = (144, 384), (288, 416), (120, 160)
_CROPS = _STRIP, _TALL, _STRIP, _STRIP, _TALL, _STRIP, _THUMBNAIL, _STRIP, _TALL, _STRIP, _STRIP
_LEVELS = 24
_CONVERGED_EVERY = 5  # steps; their range starts below zero, so what one eye alone sees lies at the other side
_ROOM_SHARE, _REAL_SHARE = 0.45, 0.42  # of all examples, and of the rest
_UNLABELLED_SHARE = 0.3
_MISALIGNED_SHARE, _MISALIGNED_PX = 0.25, 1.0
_STEPS_PER_SCENE = 25


class _Framing(NamedTuple):
    """What all of one step's examples share."""

    crop: Shape
    lowest: int  # the level at which the search starts

    @classmethod
    def at(cls, step: int) -> "_Framing":
        crop = _CROPS[step % len(_CROPS)]
        converged = crop != _THUMBNAIL and step % _CONVERGED_EVERY == 0
        return cls(crop, -(step // _CONVERGED_EVERY % _LEVELS) if converged else 0)


def _bad_pixels(model: nn.Module, pair: Pair, limit: float) -> float:
    """Percentage of all pixels, occluded ones too, that are more than `limit` px wrong in either eye."""
    device = next(model.parameters()).device
    left, right = torch.from_numpy(pair.frames).to(device).chunk(2)
    count = SLAB * math.ceil(min(float(np.nanmax(pair.disparity)), left.shape[2] / 2) / STRIDE / SLAB)
    disparity = upsample_nearest(model(left, right, first_levels(max(32, count), device)).disparity, left[..., 0])
    error = np.abs(disparity[:, 0].cpu().numpy() - pair.disparity)
    return 100 * float(np.mean(error[np.isfinite(error)] > limit))


class DepthRecipe(Recipe):
    architecture: ClassVar[type[nn.Module]] = DepthNet
    learning_rate = 0.0028
    fine_tuning_rate = 0.25
    batch_size = 3

    def __init__(self, corpus: Corpus, seed: int) -> None:
        super().__init__(corpus, seed)
        self.scenes = ScenePool(corpus, self.scene_shape, self.scene_disparity, seed, _STEPS_PER_SCENE)
        self.rooms = RoomPool.shared(corpus, seed)
        self.thumbnails = RoomPool(corpus, _THUMBNAIL, 130, seed, 4 * _STEPS_PER_SCENE)

    def _draw(self, rng: Generator, step: int, crop: Shape) -> tuple[Pair, float, bool]:
        """A pair, its zoom, and whether it is a room."""
        if crop == _THUMBNAIL:
            return self.thumbnails.draw(rng, step), 1.0, True
        if (unlabelled := self.corpus.unlabelled) and rng.random() < _UNLABELLED_SHARE:
            pair = unlabelled[int(rng.integers(len(unlabelled)))]
        elif rng.random() < _ROOM_SHARE:
            return self.rooms.draw(rng, step), rng.uniform(0.8, 1.3), True
        else:
            pair = self.draw_pair(rng, step, _REAL_SHARE)
        return pair, 1.0 if pair.frames.shape[1:3] == self.scene_shape else 0.88 + 0.7 * rng.random() ** 2, False

    def sample(self, rng: Generator, step: int) -> tuple[NDArray[Any], ...]:
        (height, width), lowest = _Framing.at(step)
        pair, zoom, is_room = self._draw(rng, step, (height, width))
        spare = -STRIDE * lowest
        zoom = max(zoom, height / pair.frames.shape[1], (width + spare) / pair.frames.shape[2])
        # The sky must stay at zero, and a room mostly keeps its true shape.
        stays = (pair.disparity[0, ::8, ::8] == 0).any() or (is_room and rng.random() < 0.75)
        misalign = _MISALIGNED_PX * (rng.random() < _MISALIGNED_SHARE)
        pair = reframe(rng, pair, (height, width + spare), zoom, None if stays else STRIDE * (_LEVELS - 1), misalign)
        frames, truth = (np.stack([left[:, spare:], right[:, :width]]) for left, right in (pair.frames, pair.disparity))
        camera = record if rng.random() < (0.8 if is_room else 0.25) else photograph
        return camera(rng, frames), truth - spare, np.array([step % 4, lowest])

    def loss(self, model: nn.Module, batch: list[Tensor], progress: float) -> Tensor:
        frames, truth, settings = batch
        phase, lowest = settings[0].tolist()
        with activity_penalties(model) as penalties:
            estimate = model(frames[:, 0], frames[:, 1], first_levels(_LEVELS, frames.device) + lowest)
        return depth_loss(estimate, as_views(truth), phase, STRIDE * lowest) + sum(penalties)

    @cached_property
    def _held_out(self) -> list[tuple[str, Sequence[Pair], int]]:
        rng = np.random.default_rng(0)
        rooms = [Pair(record(rng, room.frames), room.disparity) for room in self.rooms.held_out(32)]
        return [("real", self.corpus.validation, 2), ("rooms", rooms, 1), ("procedural", self.scenes.held_out(12), 2)]

    def validate(self, model: nn.Module) -> dict[str, float]:
        return {
            f"{name}_bad{limit}": float(np.mean([_bad_pixels(model, pair, limit) for pair in pairs]))
            for name, pairs, limit in self._held_out
            if pairs
        }


class FineDepthRecipe(DepthRecipe):
    architecture = FineDepthNet
    learning_rate = 0.0015
    fine_tuning_rate = 0.5
    batch_size = 2
