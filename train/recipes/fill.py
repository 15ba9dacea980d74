"""Training of the real-time fill network, at the half size at which it works."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import default_collate

from train.data.augment import photograph, reframe
from train.data.datasets import Corpus
from train.data.holes import random_masks
from train.data.pool import RoomPool
from train.data.scenes import Pair
from train.losses import activity_penalties, ncc_consistency
from train.models.fill import Decoder, FillNet, WideFillNet
from train.models.imaging import in_frame, matching_columns
from train.recipes.recipe import Recipe, as_views

_CROP = 112, 144
_BACKGROUND_DISPARITY = 12
_PHOTO_SHARE, _ROOM_SHARE, _REAL_SHARE = 0.25, 0.4, 0.55  # each of what the ones before it leave
_CONSISTENCY_WEIGHT = 0.03
_NOISE_FLOOR = 8.0  # grey levels

Example = tuple[NDArray[Any], ...]  # frames, holes, disparity


def _stereo(rng: Generator, pair: Pair, zoom: float) -> Example:
    """The hole is what neither eye sees, so it lies at about the background's own depth."""
    pair = reframe(rng, pair, _CROP, zoom, _BACKGROUND_DISPARITY)
    typical = float(np.median(np.nan_to_num(pair.disparity[:, ::8, ::8])))
    holes = random_masks(rng, _CROP, typical + rng.normal(0, 2))
    return photograph(rng, pair.frames, mismatch=0.2), holes, np.nan_to_num(pair.disparity, nan=typical)


def _unrelated(rng: Generator, photos: list[NDArray[np.uint8]]) -> Example:
    """Two photographs, as eyes so far apart that they share nothing. That teaches twice as much as one."""
    flat = (Pair(photo[None].repeat(2, 0), np.zeros((2, *photo.shape[:2]), np.float32)) for photo in photos)
    frames = np.stack([reframe(rng, pair, _CROP, rng.uniform(0.6, 1.3), 0).frames[0] for pair in flat])
    holes = np.stack([random_masks(rng, _CROP, 0)[0] for _ in photos])
    return photograph(rng, frames, mismatch=0.2), holes, np.full(holes.shape, _CROP[1], np.float32)


def _paint(model: nn.Module, truth: Tensor, holes: Tensor, disparity: Tensor) -> tuple[Tensor, Tensor]:
    """The painted views, and each one's mean squared error in its hole."""
    painted = model(truth * (1 - holes), holes, 2 * disparity[:, :, ::2, ::2])
    return painted, (painted - truth).square().mean(1).sum((1, 2)) / holes.sum((1, 2, 3)).clamp(min=1)


class FillRecipe(Recipe):
    architecture: ClassVar[type[nn.Module]] = FillNet
    learning_rate = 0.001
    fine_tuning_rate = 0.7
    batch_size = 4
    scene_shape, scene_disparity = (160, 224), 16

    def __init__(self, corpus: Corpus, seed: int) -> None:
        super().__init__(corpus, seed)
        self.rooms = RoomPool.shared(corpus, seed)

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        """The last layers take small steps. Muon's would add so much noise that the layers before them shut down."""
        heads = nn.ModuleList(part.colour[-1] for part in model.modules() if isinstance(part, Decoder))
        rest = nn.ModuleList(part for part in model.modules() if isinstance(part, nn.Conv2d) and part not in heads)
        return [*super().optimizers(rest), torch.optim.Adam(heads.parameters(), self.learning_rate / 5)]

    def sample(self, rng: Generator, step: int) -> Example:
        if (photos := self.corpus.photos) and rng.random() < _PHOTO_SHARE:
            return _unrelated(rng, [photos[index] for index in rng.integers(len(photos), size=2).tolist()])
        pair = self.rooms.draw(rng, step) if rng.random() < _ROOM_SHARE else self.draw_pair(rng, step, _REAL_SHARE)
        return _stereo(rng, pair, max(rng.uniform(0.45, 1), 1.1 * _CROP[0] / pair.frames.shape[1]))

    def loss(self, model: nn.Module, batch: list[Tensor], progress: float) -> Tensor:
        """The absolute error, which favours crisp edges; as a logarithm, so that no hopeless scene dominates."""
        truth, holes, disparity = map(as_views, batch)
        with activity_penalties(
            model, *(part.up for part in model.modules() if isinstance(part, Decoder))
        ) as penalties:
            painted, _ = _paint(model, truth, holes, disparity)
        left, right = painted.chunk(2)
        columns = matching_columns(disparity).chunk(2)[0]
        consistency = ncc_consistency(left, right, columns, holes.chunk(2)[0] * in_frame(columns))
        error = (painted - truth).abs().mean(1).sum((1, 2)) / holes.sum((1, 2, 3)).clamp(min=1)
        return 2 * (error + _NOISE_FLOOR).log().mean() + _CONSISTENCY_WEIGHT * consistency + sum(penalties)

    @cached_property
    def _held_out(self) -> list[Tensor]:
        rng = np.random.default_rng(0)
        pairs = self.corpus.validation or self.scenes.held_out(4)
        return default_collate([_stereo(rng, pair, 0.75) for pair in pairs for _ in range(16)])

    def validate(self, model: nn.Module) -> dict[str, float]:
        """Root-mean-square error in the hole, in grey levels, as a geometric mean over the views."""
        device = next(model.parameters()).device
        _, error = _paint(model, *(as_views(tensor).to(device) for tensor in self._held_out))
        return {"hole_error": float(torch.exp(error.log1p().mean() / 2))}


class WideFillRecipe(FillRecipe):
    architecture = WideFillNet
    learning_rate = 0.0008
