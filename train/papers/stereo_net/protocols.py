"""Where the 128x128 crops come from. Each protocol falls back on procedural scenes if it has no data."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from train.data.datasets import Corpus
from train.data.datasets.split import spread
from train.data.pool import ScenePool
from train.data.scenes import Pair
from train.data.textures import Shape
from train.papers.stereo_net.networks import CROP

Frame = TypeVar("Frame")
_Entry: TypeAlias = tuple[Sequence[Pair], int]  # a pair that is read only when it is drawn

RESIZED = 384, 640
_STEPS_PER_POOL_STEP = 8  # these crops are so cheap that rendering would otherwise take most of the time
_HELD_OUT_SCENES = 8  # of each kind
_PHOTO_DISPARITY = 48
_KITTI_HELD_OUT = 300 / 8476
_DRIVING_SPACED, _DRIVING_KEPT = 700, 600
_REAL_SHARE, _PROCEDURAL_SHARE = 0.15, 0.2


def kitti_split(frames: Sequence[Frame]) -> tuple[Sequence[Frame], Sequence[Frame]]:
    """Every fifth frame, of which the last 300 in 8,476 are held out."""
    kept = frames[4::5]
    training = len(kept) - math.ceil(len(kept) * _KITTI_HELD_OUT)
    return kept[:training], kept[training:]


def driving_split(frames: Sequence[Frame], brightness: Callable[[Frame], float]) -> tuple[list[Frame], list[Frame]]:
    """The 600 brightest of some 700 evenly spaced frames, of which the last third are held out."""
    spaced = frames[:: max(len(frames) // _DRIVING_SPACED, 1)]
    kept = [spaced[index] for index in sorted(np.argsort([*map(brightness, spaced)])[-_DRIVING_KEPT:])]
    training = len(kept) * 2 // 3
    return kept[:training], kept[training:]


def resize(pair: Pair, shape: Shape) -> Pair:
    frames = [cv2.resize(frame, shape[::-1]) for frame in pair.frames]
    maps = [cv2.resize(map_, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for map_ in pair.disparity]
    return Pair(np.array(frames, np.uint8), np.array(maps, np.float32) * np.float32(shape[1] / pair.frames.shape[2]))


def crop(rng: Generator, pair: Pair, zoom: float = 1.0) -> Pair:
    """The same random square of both eyes, magnified by `zoom`, or by more if the frames are too small for that."""
    height, width = pair.frames.shape[1:3]
    side = min(round(CROP / zoom), height, width)
    top, left = rng.integers((height - side + 1, width - side + 1))
    window = np.s_[:, top : top + side, left : left + side]
    return resize(Pair(pair.frames[window], pair.disparity[window]), (CROP, CROP))


def _crops(pairs: Sequence[Pair], count: int, zoom: float = 1.0) -> list[Pair]:
    rng = np.random.default_rng(0)
    return [crop(rng, pairs[index % len(pairs)], zoom) for index in range(count)]


class Protocol:
    """Procedural scenes. The corpus's validation pairs, at half size like the paper's KITTI, are held out too."""

    def __init__(self, corpus: Corpus, scenes: ScenePool) -> None:
        self._corpus, self._scenes = corpus, scenes

    def draw(self, rng: Generator, step: int) -> Pair:
        return crop(rng, self._scenes.draw(rng, step // _STEPS_PER_POOL_STEP))

    def held_out(self, count: int) -> list[Pair]:
        """Crops of scenes that `draw` never uses. They are the same on every call."""
        real = self._corpus.validation[:_HELD_OUT_SCENES]
        crops = _crops(real, count // 2, 0.5) if real else []
        return crops + _crops(self._scenes.held_out(_HELD_OUT_SCENES), count - len(crops))


class Photographs(Protocol):
    """Single images, each as a pair that shows a flat scene."""

    def draw(self, rng: Generator, step: int) -> Pair:
        if not (photos := self._corpus.photos):
            return super().draw(rng, step)
        photo = photos[int(rng.integers(len(photos)))]
        shift = int(min(_PHOTO_DISPARITY, photo.shape[1] / 4) * rng.random() ** 2)
        frames = np.stack([photo[:, : photo.shape[1] - shift], photo[:, shift:]])
        return crop(rng, Pair(frames, np.broadcast_to(np.float32(shift), frames.shape[:3])), rng.uniform(0.5, 1.2))


class Mixture(Photographs):
    """For a corpus with few pairs: photographs, with some real pairs and procedural scenes."""

    def draw(self, rng: Generator, step: int) -> Pair:
        choice, pairs = rng.random(), self._corpus.training
        if pairs and choice < _REAL_SHARE:
            return crop(rng, pairs[int(rng.integers(len(pairs)))], rng.uniform(0.4, 1.2))
        return super().draw(rng, step) if choice < 1 - _PROCEDURAL_SHARE else Protocol.draw(self, rng, step)


class KittiAndDriving(Protocol):
    """Section 4.1. Pairs without true disparity are split as KITTI is, and those with it as Driving is."""

    def __init__(self, corpus: Corpus, scenes: ScenePool) -> None:
        super().__init__(corpus, scenes)
        kitti = kitti_split(_entries(corpus.unlabelled))
        driving = driving_split(_entries(corpus.shots), lambda entry: _read(entry).frames.mean())
        self._training, self._held_out = ([*first, *second] for first, second in zip(kitti, driving, strict=True))

    def draw(self, rng: Generator, step: int) -> Pair:
        if not self._training:
            return super().draw(rng, step)
        return crop(rng, _read(self._training[rng.integers(len(self._training))]))

    def held_out(self, count: int) -> list[Pair]:
        if not self._held_out:
            return super().held_out(count)
        return _crops([*map(_read, spread(self._held_out, count))], count)


def _entries(pairs: Sequence[Pair]) -> list[_Entry]:
    return [(pairs, index) for index in range(len(pairs))]


def _read(entry: _Entry) -> Pair:
    pairs, index = entry
    return resize(pairs[index], RESIZED)
