"""The rendered shadows that training draws from."""

import io
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.atomic import write_atomically
from train.data.datasets import Corpus

SHAPE = 96, 128
_STAGES = 1400  # of about 1 MB each


@dataclass(frozen=True)
class ShadowPool:
    """Records of `random_shadows`. Each stage is rendered once, and kept in the corpus's `cache` or else in memory."""

    corpus: Corpus
    seed: int
    _kept: dict[tuple[int, bool], NDArray[np.void]] = field(default_factory=dict)

    def draw(self, rng: Generator, step: int) -> np.void:
        """The first steps draw from few stages, so that training starts at once."""
        while not len(records := self.stage(int(rng.integers(min(16 + 4 * step, _STAGES))))):
            pass  # nothing was in view
        return records[rng.integers(len(records))]

    def stage(self, index: int, held_out: bool = False) -> NDArray[np.void]:
        if (index, held_out) not in self._kept:
            self._kept[index, held_out] = self._stored(index, held_out)
        return self._kept[index, held_out]

    def _stored(self, index: int, held_out: bool) -> NDArray[np.void]:
        if self.corpus.cache is None:
            return self._render(index, held_out)
        path = self.corpus.cache / f"shadows-{self.seed}-{len(self.corpus.photos)}" / f"{held_out:d}-{index}.npy"
        if not path.exists():
            np.save(contents := io.BytesIO(), self._render(index, held_out))
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, contents.getvalue())
        return np.load(path)

    def _render(self, index: int, held_out: bool) -> NDArray[np.void]:
        from train.data.rooms.shadows import random_shadows  # only now, since other recipes need no renderer

        return random_shadows(np.random.default_rng([self.seed, held_out, index]), SHAPE, self.corpus.photos)
