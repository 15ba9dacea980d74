"""Whether half the range will do for a frame, which saves a CPU over a quarter of the matching."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Ops, Tensor
from engine.depth.resizer import Depth, downsample_frames, number, scaled
from engine.depth.search import Search
from export.format.vocabulary import LEVEL_PX

_FEWEST_SAVED = 12  # levels; finding out takes about as long as four
_HEADROOM_PX = 8  # that the last frame's nearest thing must have left
_TRUSTED, _SPECK = 0.5, 12  # confidence; and a count of the last frame's pixels that says nothing
_PATCH, _GAIN = 3, 6  # a patch's side, in the thumbnail's px; and the steps to a grey level in which errors are kept
# By how many of those steps a patch must match better nearer, beyond twice as well; and a square of nine patches.
_BETTER_BY, _FAINTLY_BETTER_BY, _FEWEST_PATCHES = 24, 2, 4
_PAUSE = 6  # frames after a patch has, since a busy scene may have such patches by chance in every frame


def all_is_far(ops: Ops, search: Search, frames: Tensor) -> bool:
    """Whether the search's far levels cover the last frame's depth, and nothing nearer has entered these `frames`."""
    far, thumbnail = len(search.far_levels), scaled(search.shape, 1 / LEVEL_PX)
    (pause,) = ops.read(ops.state("frames_until_check", (1,), "float32"))
    if pause or len(search.levels) - far < _FEWEST_SAVED or search.far_levels[0] >= thumbnail[1]:
        ops.keep(frames_until_check=number(ops, max(pause - 1, 0)))
        return False
    # These are of whatever size the network gives. At a fresh start they are zeros, which are no evidence.
    disparity, confidence = (ops.read(ops.state(f"last_{name}", (2, 1, 1), "float32"))[0] for name in Depth._fields)
    was_near = (disparity > LEVEL_PX * float(search.far_levels[0]) - _HEADROOM_PX) & (confidence > _TRUSTED)
    if np.count_nonzero(was_near) > _SPECK or not confidence.any():
        return False
    left, right = ops.read(downsample_frames(ops, frames, thumbnail))
    margin = max(int(search.far_levels[0]), 0)  # in which even far things may lie outside the right eye's frame
    errors = _patch_errors(left, right, search.levels)[:, :, margin:]
    squares = np.stack([cv2.blur(error[::_PATCH, ::_PATCH], (3, 3)) for error in errors])
    if not (_matches_nearer(errors, far, _BETTER_BY) or _matches_nearer(squares, far, _FAINTLY_BETTER_BY)):
        return True
    ops.keep(frames_until_check=number(ops, _PAUSE))
    return False


def _matches_nearer(errors: NDArray[np.uint8], far: int, better_by: int) -> bool:
    near_error, far_error = (part.min(0).astype(np.int16) for part in (errors[:-far], errors[-far:]))
    return bool(np.count_nonzero(far_error > 2 * near_error + better_by) >= _FEWEST_PATCHES)


def _patch_errors(left: NDArray[Any], right: NDArray[Any], levels: NDArray[np.int64]) -> NDArray[np.uint8]:
    """(levels, h, w): Birchfield and Tomasi's difference, which forgives half a pixel, as a mean over each patch.

    A level is one pixel of these thumbnails.
    """
    gains = np.add(cv2.mean(left), 1) / np.add(cv2.mean(right), 1)
    margin, width = int(np.abs(levels).max()) + 1, left.shape[1]
    right = cv2.copyMakeBorder(cv2.multiply(right, gains), 0, 0, margin, margin, cv2.BORDER_REPLICATE)
    halfway = cv2.addWeighted(right[:, 1:], 0.5, right[:, :-1], 0.5, 0)
    around = right[:, 1:-1], halfway[:, :-1], halfway[:, 1:]
    darkest, brightest = np.minimum.reduce(around), np.maximum.reduce(around)
    errors = np.empty((len(levels), *left.shape[:2]), np.uint8)
    for start, error in zip(margin - 1 - levels, errors, strict=True):
        seen = np.s_[:, start : start + width]
        outside = cv2.add(cv2.subtract(left, brightest[seen]), cv2.subtract(darkest[seen], left))
        cv2.blur(cv2.cvtColor(cv2.convertScaleAbs(outside, alpha=_GAIN), cv2.COLOR_BGR2GRAY), (_PATCH, _PATCH), error)
    return errors
