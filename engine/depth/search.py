"""The size and the range at which a real-time network searches a frame."""

import math

import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Ops, Shape, Tensor
from engine.depth.resizer import Depth, resize_frames, scaled
from export.format.vocabulary import LEVEL_PX, LEVELS_MULTIPLE

MAX_PIXELS = 1_000_000  # that are matched
_MAX_CELLS = 1 << 24  # of the cost volume, which bounds memory whatever the range


def levels_for(low: float, high: float) -> NDArray[np.int64]:
    """The cost volume's levels, near to far, for disparities from `low` up to `high` px."""
    first = math.floor(low / LEVEL_PX)
    count = max(math.ceil((high / LEVEL_PX - first) / LEVELS_MULTIPLE), 1) * LEVELS_MULTIPLE
    return np.arange(first + count - 1, first - 1, -1, dtype=np.int64)


class Search:
    """The `shape` at which a frame is searched for disparities from `low` to `high`, and the levels at that size."""

    def __init__(self, frame: Shape, low: float, high: float, zoom: float = 1) -> None:
        pixels = frame[0] * frame[1]
        roomy = LEVEL_PX * (_MAX_CELLS / (pixels * (high - low))) ** (1 / 3)
        self.shape = scaled(frame, min(zoom * min(1, (MAX_PIXELS / pixels) ** (1 / 2)), roomy))
        self.scale = self.shape[1] / frame[1]
        self.converged = low < 0
        self.levels = levels_for(low * self.scale, high * self.scale)
        self.far_levels = levels_for(low * self.scale, (low + high) / 2 * self.scale)

    def run(self, ops: Ops, network: str, frames: Tensor, far_only: bool = False) -> Depth:
        """In this search's pixels. With `far_only`, over the farther half of the range."""
        matched, levels = resize_frames(ops, frames, self.shape), self.far_levels if far_only else self.levels
        return Depth(*ops.run(network, frames=matched, levels=ops.constant(levels)).values())
