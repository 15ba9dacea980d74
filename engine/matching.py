"""Depth from the real-time networks, at the size and over the range that suit the frame."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Buffer, Job, Runner
from engine.crops import Shape
from engine.resizer import Maps, Resizer, as_maps, scaled
from export.vocabulary import LEVEL_PX, LEVELS_MULTIPLE

MAX_PIXELS = 1_000_000  # that are matched
_MAX_CELLS = 1 << 24  # of the cost volume, which bounds memory whatever the range
_GLANCE_PX = 4  # of the matched frame, to a pixel of the glance in which motion is looked for


def levels_for(low: float, high: float) -> NDArray[np.int64]:
    """The cost volume's levels, near to far, for disparities from `low` up to `high` px."""
    first = math.floor(low / LEVEL_PX)
    count = max(math.ceil((high / LEVEL_PX - first) / LEVELS_MULTIPLE), 1) * LEVELS_MULTIPLE
    return np.arange(first + count - 1, first - 1, -1, dtype=np.int64)


class Search:
    """The size at which a frame is searched for disparities from `low` to `high`, and the levels at that size."""

    def __init__(self, runner: Runner, frame: Shape, low: float, high: float, zoom: float = 1) -> None:
        pixels = frame[0] * frame[1]
        roomy = LEVEL_PX * (_MAX_CELLS / (pixels * (high - low))) ** (1 / 3)
        self.shape = scaled(frame, min(zoom * min(1, (MAX_PIXELS / pixels) ** (1 / 2)), roomy))
        self.resizer = Resizer(runner, frame[1], self.shape) if self.shape != frame else None
        scale = self.shape[1] / frame[1]
        self.converged = low < 0
        self.levels = runner.constant(levels_for(low * scale, high * scale))

    def sizes(self) -> dict[str, int]:
        return {"height": self.shape[0], "width": self.shape[1], "levels": self.levels.shape[0]}

    def frames(self, job: Job, frames: Buffer) -> Buffer:
        return self.resizer.frames(job, frames) if self.resizer else frames


class DepthMethod(ABC):
    @abstractmethod
    def match(self, job: Job, frames: Buffer) -> Maps:
        """Both eyes' disparity and confidence, at the frame's size."""

    def rehearse(self, job: Job, frames: Buffer) -> Maps:
        """As `match`, where the answer does not matter."""
        return self.match(job, frames)

    def reset(self) -> None:  # noqa: B027
        """Forget earlier frames, if they are used."""


class Matcher(DepthMethod):
    """Runs the network of `stage`, and holds its answer still from one frame to the next.

    With a `detail` search, a small network also looks at an enlarged frame, and overrules where it is the surer.
    """

    def __init__(self, runner: Runner, frame: Shape, stage: str, search: Search, detail: Search | None = None) -> None:
        self._stage, self._search = stage, search
        height, width = search.shape
        self._detail = (detail, Resizer(runner, detail.shape[1], search.shape)) if detail else None
        self._glance = Resizer(runner, width, (max(height // _GLANCE_PX, 2), max(width // _GLANCE_PX, 2)))
        self._restorer = Resizer(runner, width, frame)
        self._last: dict[str, Buffer] = {}
        runner.prepare(stage, search.sizes())
        if detail:
            runner.prepare("depth_detail", detail.sizes())

    def reset(self) -> None:
        self._last = {}

    def match(self, job: Job, frames: Buffer) -> Maps:
        matched = self._search.frames(job, frames)
        maps = job.run(self._stage, frames=matched, levels=self._search.levels)
        if self._detail:
            detail, shrinker = self._detail
            fine = shrinker.maps(job, job.run("depth_detail", frames=detail.frames(job, frames), levels=detail.levels))
            maps = as_maps(job.run("fuse", **maps, **{f"fine_{name}": map_ for name, map_ in fine.items()}))
        elif self._search.converged:
            maps = as_maps(job.run("margins", **maps))
        glance = self._glance.frames(job, matched)
        if self._last:
            maps = as_maps(job.run("steady", **maps, glance=glance, **self._last))
        self._last = {f"last_{name}": buffer for name, buffer in (*maps.items(), ("glance", glance))}
        if self._search.resizer:
            return as_maps(job.run("refine_depth", **maps, scale=self._restorer.scale, whole=frames))
        return self._restorer.maps(job, maps)
