"""A short clip, and what it means for a graph to agree with the CPU on it."""

from functools import cache
from itertools import islice
from unittest.mock import patch

import cv2
import numpy as np

from calibration import Rig
from engine import StereoEngine, StereoFrame
from engine.backends.cpu.opencv import OPENCV_PARTS
from train.data.ball import ball_clip

SIZE = 160, 96
_TOLERANCES = {"left": 2, "right": 2, "disparity": 0.25, "right_disparity": 0.25, "observed_disparity": 0.25}
_TOLERANCES |= {"confidence": 0.05, "mask": 0, "right_mask": 0}
_IN_THE_HOLE = {"left": 10, "right": 10, "disparity": 0.5, "right_disparity": 0.5}  # on average


@cache
def clip(length=4, size=SIZE):
    return [StereoFrame(*frames, masks[0]) for frames, masks in islice(ball_clip(20, size[::-1]), length)]


def rig(size=SIZE):
    """Its lenses distort a little, so that frames must be rectified."""
    matrix = np.array([[size[0], 0, size[0] / 2], [0, size[0], size[1] / 2], [0, 0, 1]])
    lens = np.array([0.01, 0, 0, 0, 0])
    return Rig.from_arrays(matrix, lens, matrix, lens, np.eye(3), [-0.06, 0, 0], size=size)


def on_cpu(frames, **options):
    """OpenCV's resizing is up to a grey level from a graph's, which tips the networks' near ties, so it is not used."""
    with patch.dict(OPENCV_PARTS), StereoEngine(device="cpu", precision="fp32", **options) as engine:
        del OPENCV_PARTS["resize_frames"]
        return list(engine.stream(frames))


def assert_agree(results, expected, names=tuple(_TOLERANCES)):
    """The CPU's networks see only a crop, so in the hole the details may differ, though not their local mean."""
    for result, reference in zip(results, expected, strict=True):
        for name in names:
            actual, wanted = np.asarray(getattr(result, name)), getattr(reference, name)
            assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype), name
            error = actual.astype(np.float32) - wanted
            if name in _IN_THE_HOLE:
                hole = reference.right_mask if name.startswith("right") else reference.mask
                assert not hole.any() or np.abs(cv2.blur(error, (9, 9)))[hole].mean() <= _IN_THE_HOLE[name], name
                error = error[cv2.dilate(hole.view(np.uint8), np.ones((9, 9))) == 0]
            assert np.mean(np.abs(error) <= _TOLERANCES[name]) > 0.98, name
