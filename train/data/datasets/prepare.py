"""From files to what a recipe draws: of a size that suits its crops, and with disparity for both eyes."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration import CalibrationError, Rig
from train.data.datasets.files import read_image
from train.data.datasets.sample import Sample
from train.data.scenes import Pair
from train.data.textures import Floats

_SHORT_SIDES = 384, 540  # of a picture that has to be reduced
_SPAN = 92  # px of disparity that a training crop can hold


def _resized(image: NDArray[Any], short_side: float, interpolation: int = cv2.INTER_AREA) -> NDArray[Any]:
    height, width = (round(side * short_side / min(image.shape[:2])) for side in image.shape[:2])
    return cv2.resize(image, (width, height), interpolation=interpolation)


def _reduced(pair: Pair) -> Pair:
    side = min(pair.disparity.shape[1:])
    if side <= _SHORT_SIDES[1]:
        return pair
    known = pair.disparity[0][np.isfinite(pair.disparity[0])]
    span = float(np.ptp(np.percentile(known, [1, 99]))) if known.size else 0.0
    side = np.clip(side * _SPAN / max(span, 1), *_SHORT_SIDES)
    disparity = np.stack([_resized(eye, side, cv2.INTER_NEAREST_EXACT) for eye in pair.disparity])
    disparity *= disparity.shape[2] / pair.disparity.shape[2]
    return Pair(np.stack([_resized(frame, side) for frame in pair.frames]), disparity)


def seen_from_right(left: Floats) -> Floats:
    """The right eye's disparity where the left's tells it, and NaN elsewhere.

    A pixel is dropped if any to its right overtakes it, so that background never shows through gaps in sparse truth.
    """
    landing = np.arange(left.shape[1], dtype=np.float32) - left
    unhidden = landing <= np.fmin.accumulate(landing[:, ::-1], axis=1)[:, ::-1]
    rows, columns = np.nonzero(unhidden & (landing > -0.5) & (landing < left.shape[1] - 0.5))
    right = np.full_like(left, np.nan)
    right[rows, np.rint(landing[rows, columns]).astype(int)] = left[rows, columns]
    return right


@lru_cache(maxsize=2)
def _maps(rig: Rig, size: tuple[int, int]) -> NDArray[np.float32]:
    return rig.rectification(size).maps()


def _rectified(sample: Sample) -> Pair:
    pair = sample.read()
    if sample.rig is None:
        return pair
    try:
        maps = _maps(sample.rig, (pair.frames.shape[2], pair.frames.shape[1]))
    except CalibrationError as error:
        raise ValueError(f"{sample.views[0]}: {error}") from None
    eyes = zip(pair.frames[:: -1 if sample.rig.swapped else 1], maps, strict=True)
    return Pair(
        np.stack([cv2.remap(eye, at[..., 0], at[..., 1], cv2.INTER_LINEAR) for eye, at in eyes]), pair.disparity
    )


def load_pair(sample: Sample) -> Pair:
    pair = _reduced(_rectified(sample))
    if sample.truth and not sample.right_truth:
        pair.disparity[1] = seen_from_right(pair.disparity[0])
    return pair


def load_photo(path: Path) -> NDArray[np.uint8]:
    photo = read_image(path)
    return _resized(photo, _SHORT_SIDES[1]) if min(photo.shape[:2]) > _SHORT_SIDES[1] else photo
