"""Examples for the follower: two crops of one thing, as if from successive frames, and a first guess at its mask."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from train.checkpoint import load_checkpoint
from train.data.augment import photograph
from train.data.datasets import Corpus
from train.data.pool import ScenePool
from train.data.scenes import Pair
from train.data.textures import Floats
from train.models.cost_volume import STRIDE, first_levels
from train.models.depth import SLAB, DepthNet
from train.models.layers import upsample_nearest

_SHAPE, _NEAREST_PX, _STEPS_PER_SCENE = (288, 384), 80, 20
_FEWEST_PX = 400  # of a thing that is worth following


class Eye(NamedTuple):
    """One view, or a crop of it."""

    colours: Floats
    truth: Floats  # the disparity
    matched: Floats  # the depth network's
    confidence: Floats
    numbers: Floats  # of the things, from 1


class SubjectPool(ScenePool):
    """Photographed rooms and streets, as the `matcher` sees them. A pair's `disparity` holds the maps of an `Eye`."""

    def __init__(self, corpus: Corpus, seed: int, matcher: Path) -> None:
        super().__init__(corpus, _SHAPE, _NEAREST_PX, seed, _STEPS_PER_SCENE)
        self._checkpoint, self._matcher = matcher, load_checkpoint(matcher, DepthNet)

    def __reduce__(self) -> tuple[type["SubjectPool"], tuple[Any, ...]]:
        return type(self), (self._corpus, self._seed, self._checkpoint)

    @torch.no_grad()
    def _generate(self, rng: Generator) -> Pair:
        from train.data.rooms.subjects import numbered_pair  # only now, since other recipes need no renderer

        pair, numbers = numbered_pair(rng, _SHAPE, self._corpus.photos)
        if not len(things_in(numbers)):
            return self._generate(rng)
        frames, truth = photograph(rng, pair.frames, mismatch=0.4), torch.from_numpy(pair.disparity)
        levels = first_levels(SLAB * math.ceil(_NEAREST_PX / STRIDE / SLAB))
        estimate = self._matcher(*torch.from_numpy(frames).chunk(2), levels)
        maps = (upsample_nearest(map_, truth)[:, 0] for map_ in (estimate.disparity, estimate.trust.sigmoid()))
        return Pair(frames, np.stack([pair.disparity, *maps, numbers], 1, dtype=np.float32))


def things_in(numbers: Any) -> Any:
    """Those of which both eyes' (2, H, W) `numbers` show enough."""
    areas = (np.bincount(eye[::2, ::2].astype(np.intp).ravel(), minlength=16) for eye in numbers)
    return 1 + np.flatnonzero(4 * np.minimum(*areas)[1:] > _FEWEST_PX)


def eyes_of(pair: Pair) -> list[Eye]:
    return [Eye(frame.astype(np.float32), *maps) for frame, maps in zip(pair.frames, pair.disparity, strict=True)]
