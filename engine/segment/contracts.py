"""What a segmenter or a detector of the user's own has to do. Pictures are (H, W, 3) RGB, of the rectified left eye."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from engine.frame import Box

Picture = NDArray[np.uint8]


class Segmenter(Protocol):
    def __call__(self, picture: Picture, box: Box, /) -> NDArray[np.bool_]:
        """The (H, W) mask of the object in `box`, or at its x and y if it has no size."""


class Detection(NamedTuple):
    name: str
    box: Box


class Detector(Protocol):
    @property
    def names(self) -> Sequence[str]:
        """All that it knows."""

    def __call__(self, picture: Picture, /) -> Iterable[tuple[str, Box]]:
        """The name and the box of each thing that it is sure enough of."""
