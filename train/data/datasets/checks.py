"""Finds bad data before training starts."""

import logging
import time
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from train.data.datasets.prepare import load_pair
from train.data.datasets.sample import Sample
from train.data.datasets.sequences import PLAIN
from train.data.datasets.split import grouped, spread
from train.data.scenes import Pair

log = logging.getLogger("stereofill")

FindFault = Callable[[Pair], str | None]
"""Says why a pair's views are not rectified stereo with the left eye first, or None if it sees no reason."""

_SECONDS = 10.0
_SETS, _PAIRS_PER_SET = 40, 5
_UNLABELLED_PAIRS = 50  # shared among the sets, where that gives each more than its few
_OFF_BY = 3  # px
_NO_BETTER = 0.9  # real pairs score 0.2 to 0.65, and 0.94 or more with a wrong scale, depth or swapped eyes


def read_ahead(items: Sequence[object]) -> None:
    """Reads all of a small set, and of a large one as many at random as a few seconds allow."""
    deadline = time.monotonic() + _SECONDS
    for index in np.random.default_rng(0).permutation(len(items)).tolist():
        if time.monotonic() > deadline:
            break
        items[index]


def relative_mismatch(pair: Pair) -> float:
    """How much the views' gradients differ under the ground truth, over how much they do a few pixels beside it."""
    left, right = (cv2.Sobel(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.CV_32F, 1, 0) for frame in pair.frames)
    rows, columns = np.indices(left.shape, np.float32)
    known = np.isfinite(pair.disparity[0])
    columns -= np.nan_to_num(pair.disparity[0])
    warped = (cv2.remap(right, columns + shift, rows, cv2.INTER_LINEAR) for shift in (0, -_OFF_BY, _OFF_BY))
    on, *beside = (float(np.abs(view - left)[known].sum()) for view in warped)
    return on / (min(beside) + 1)


def check_truth(labelled: Sequence[Sample]) -> None:
    """No file says whether it holds disparity or depth, or in which unit, so each set's views have to bear it out."""
    for samples in spread(grouped(labelled, lambda s: s.scene if s.layout == PLAIN else s.layout), _SETS):
        tried = spread(samples, _PAIRS_PER_SET)
        if (truth := tried[0].truth) and all(relative_mismatch(load_pair(s)) > _NO_BETTER for s in tried):
            raise ValueError(
                f"{truth.path} does not align {tried[0].views[0]} with its right view. It must be the left eye's "
                "disparity in pixels (times 256 in a 16-bit .png), not depth, and the views rectified and not swapped"
            )


def check_views(unlabelled: Sequence[Sample], find_fault: FindFault) -> None:
    """Pairs without ground truth are judged by their views. A folder is refused if most of those tried are faulty."""
    folders = spread(grouped(unlabelled, lambda sample: sample.views[0].parent), _SETS)
    for samples in folders:
        tried = spread(samples, max(_PAIRS_PER_SET, _UNLABELLED_PAIRS // len(folders)))
        faults = [f"{s.views[0]} and {s.views[1]}: {fault}" for s in tried if (fault := find_fault(load_pair(s)))]
        if len(faults) > len(tried) / 2:
            raise ValueError(
                f"{faults[0]} ({len(faults)} of {len(tried)} pairs tried are faulty). Training needs rectified pairs "
                "with the left eye in left/: check --calibration and the folders, or if they are right, use --no-check"
            )
        for fault in faults:
            log.warning("%s; if that is so, remove the pair", fault)
