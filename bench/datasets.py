"""The public test sets, each with its own threshold for a bad pixel."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bench.metrics import Image, non_occluded
from engine import InputError
from train.data.datasets.files import Truth, read_image
from train.data.datasets.kitti import KITTI
from train.data.datasets.sample import Sample
from train.data.datasets.search import search
from train.data.datasets.split import is_test_scene

Scene = tuple[Image, Image, Image]
"""The left and right views, and the left eye's disparity, which is not finite where it is unknown or occluded."""


@dataclass(frozen=True)
class Dataset:
    name: str
    scenes: list[Scene]
    px: float
    relative: float = 0


def _scene(sample: Sample) -> Scene:
    pair = sample.read()
    if sample.visible and sample.layout == KITTI:
        truth = Truth(sample.visible).read()
    elif sample.visible:
        truth = np.where(read_image(sample.visible, cv2.IMREAD_GRAYSCALE) == 255, pair.disparity[0], np.nan)
    elif sample.right_truth:
        truth = non_occluded(pair.disparity)
    else:
        raise ValueError(
            f"{sample.views[0]} has no mask0nocc.png, disp_noc or right disparity to tell what is occluded"
        )
    return pair.frames[0], pair.frames[1], truth


def _scenes(folders: Iterable[Path], wanted: Callable[[Sample], bool] = lambda _: True) -> list[Scene]:
    try:
        samples = [sample for folder in sorted(folders) if folder.is_dir() for sample in search(folder).samples]
        return [_scene(sample) for sample in samples if sample.truth and wanted(sample)]
    except ValueError as error:
        raise InputError(str(error)) from error


def load(folder: Path) -> list[Dataset]:
    """Those of the sets that `folder` holds."""
    datasets = [
        Dataset("MiddEval3-Q bad-2 %", _scenes([folder / "middeval3Q"]), px=2),
        Dataset("KITTI 2015 D1 %", _scenes([folder / "kitti2015"]), px=3, relative=0.05),
        Dataset("ETH3D bad-1 %", _scenes([folder / "eth3d"]), px=1),
        Dataset("Middlebury 2005-6 bad-1 %", _scenes(folder.glob("middlebury200[56]"), is_test_scene), px=1),
    ]
    if present := [dataset for dataset in datasets if dataset.scenes]:
        return present
    raise InputError(f"{folder} holds none of middeval3Q, kitti2015, eth3d, middlebury2005 and middlebury2006")
