"""The files of one stereo pair."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration import Rig
from train.data.datasets.files import Truth, read_image
from train.data.scenes import Pair


@dataclass(frozen=True)
class Sample:
    layout: str
    scene: str  # shared by all pairs that show the same place
    views: tuple[Path, Path]
    truth: Truth | None = None
    right_truth: Truth | None = None
    visible: Path | None = None  # what both eyes see of the left view: an 8-bit mask, or KITTI's `noc` disparity
    rig: Rig | None = None  # if the views are raw

    def read(self) -> Pair:
        """At the stored size. An eye without ground truth gets NaN."""
        frames = [read_image(view) for view in self.views]
        self._check_size(self.views[1], frames[1].shape, frames[0].shape)
        disparity = np.full((2, *frames[0].shape[:2]), np.nan, np.float32)
        for eye, truth in enumerate((self.truth, self.right_truth)):
            if truth:
                values = truth.read()
                self._check_size(truth.path, values.shape, frames[0].shape)
                if np.isnan(values).all():
                    raise ValueError(f"{truth.path}: no pixel has a disparity; remove the file")
                disparity[eye] = values
        return Pair(np.stack(frames), disparity)

    def _check_size(self, path: Path, shape: tuple[int, ...], left: tuple[int, ...]) -> None:
        if shape[:2] != left[:2]:
            fault = f"{path} is {shape[1]}x{shape[0]}, but {self.views[0]} is {left[1]}x{left[0]}"
            raise ValueError(f"{fault}; a pair's files must have one size")
