"""A slowly changing supply of rendered scenes."""

import io
import zlib
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator

from calibration.atomic import write_atomically
from train.data.datasets import Corpus
from train.data.hazards import clutter, hand, in_harsh_light, street
from train.data.scenes import Pair, random_scene, render
from train.data.textures import Shape

_WINDOW = 1200  # scenes that a step draws from, 2 to 3 MB each
_STREET_SHARE, _CLUTTER_SHARE, _HAND_SHARE, _HARSH_SHARE = 0.2, 0.7, 0.35, 0.35


class ScenePool:
    """Layered scenes. Rendering costs more than a training step, so each serves many crops before it is replaced.

    What a step may draw depends on its number alone, so a resumed run sees the data that it would have seen.
    Scenes are kept in the corpus's `cache` folder, for all processes and runs, or else in memory.
    """

    def __init__(self, corpus: Corpus, shape: Shape, max_disparity: float, seed: int, steps_per_scene: int = 5) -> None:
        self._corpus, self._shape, self._max_disparity, self._seed = corpus, shape, max_disparity, seed
        self._steps_per_scene = steps_per_scene
        self._scene = self._stored if corpus.cache else lru_cache(int(1.5 * _WINDOW))(self._render)

    def __reduce__(self) -> tuple[type["ScenePool"], tuple[Any, ...]]:
        """A worker process starts with nothing in memory."""
        return type(self), (self._corpus, self._shape, self._max_disparity, self._seed, self._steps_per_scene)

    def _generate(self, rng: Generator) -> Pair:
        nearest = self._max_disparity * rng.uniform(0.15, 1)
        photos = self._corpus.photos
        layers = (street if rng.random() < _STREET_SHARE else random_scene)(rng, self._shape, nearest, photos)
        if rng.random() < _CLUTTER_SHARE:
            layers += clutter(rng, self._shape, nearest, photos)
        if rng.random() < _HAND_SHARE:  # at times past the range that is searched, which teaches doubt
            layers.append(hand(rng, self._shape, nearest + rng.uniform(0.05, 0.6) * self._max_disparity, photos))
        if rng.random() < _HARSH_SHARE:
            layers = [in_harsh_light(rng, layer, photos) for layer in layers]
        return render(layers, self._shape)

    def _render(self, index: int, held_out: bool = False) -> Pair:
        return self._generate(np.random.default_rng([self._seed, held_out, index]))

    @cached_property
    def _name(self) -> str:
        """Differs between pools whose scenes do, so that no run is given textures from another's photographs."""
        photos = self._corpus.photos
        some = [zlib.crc32(photos[index].tobytes()) for index in range(0, len(photos), len(photos) // 16 + 1)]
        settings = self._shape, self._max_disparity, self._seed, len(photos), some
        return f"{type(self).__name__}-{zlib.crc32(repr(settings).encode()):08x}"

    def _stored(self, index: int) -> Pair:
        assert self._corpus.cache
        path = self._corpus.cache / self._name / f"{index}.npy"
        if not path.exists():
            pair = self._render(index)
            fields = [("frames", np.uint8, pair.frames.shape), ("disparity", np.float16, pair.disparity.shape)]
            np.save(contents := io.BytesIO(), np.array([(pair.frames, pair.disparity)], fields))
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, contents.getvalue())
        stored = np.load(path, mmap_mode="r")
        return Pair(stored["frames"][0], stored["disparity"][0].astype(np.float32))

    def draw(self, rng: Generator, step: int) -> Pair:
        newest = 16 + min(step // 2, _WINDOW) + step // self._steps_per_scene  # the window fills quickly at first
        return self._scene(int(rng.integers(max(newest - _WINDOW, 0), newest)))

    def held_out(self, count: int) -> list[Pair]:
        """Scenes that `draw` never returns."""
        return [self._render(index, held_out=True) for index in range(count)]


class RoomPool(ScenePool):
    """Rooms and streets in 3-D."""

    @classmethod
    def shared(cls, corpus: Corpus, seed: int) -> "RoomPool":
        """The rooms that all the real-time recipes draw on, so that one cache serves them."""
        return cls(corpus, (384, 512), 100, seed, steps_per_scene=25)

    def _generate(self, rng: Generator) -> Pair:
        from train.data.rooms.pairs import random_pair  # only now, since other recipes need no renderer

        return random_pair(rng, self._shape, self._max_disparity, self._corpus.photos)
