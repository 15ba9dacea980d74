"""From a numbered pair to the follower's example. Its two eyes stand for two frames in which the camera has moved."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from train.data.disguise import Disguise, sampled
from train.data.guesses import bounds, random_guess
from train.data.scenes import Pair
from train.data.subjects import Eye, eyes_of, things_in
from train.data.textures import Floats, smooth_noise
from train.models.cues import CROP, POINT_WINDOW, window_size

_SQUARE = CROP, CROP
_ASTRAY_SHARE = 0.4  # of the guesses with mistakes are tried on bare ground, which few find
_CUT = 1.6  # a pair is the middle of a frame that is so many times as wide
_PLACES = np.stack(np.meshgrid(*[(np.arange(CROP, dtype=np.float32) + 0.5) / CROP - 0.5] * 2), -1)


def _affine(places: NDArray[Any], matrix: NDArray[Any], offset: NDArray[Any]) -> Floats:
    return np.asarray(cv2.transform(places, np.c_[matrix, offset]), np.float32)


def _moved(rng: Generator, places: Floats) -> Floats:
    """`places` as a frame's motion, a change of size and a swing of limbs leave them, once the frames are aligned."""
    amount = rng.choice([0.004, 0.012, 0.035])
    bend = np.dstack([smooth_noise(rng, _SQUARE, rng.uniform(25, 70)) for _ in range(2)])
    steps = 0.6 * bend + _affine(_PLACES, np.diag(rng.normal(0, 2) + rng.normal(0, 1.5, 2)), rng.normal(0, 0.7, 2))
    return places + _affine(steps, amount * np.diag(np.ptp(places[[0, -1], [0, -1]], axis=0)), np.zeros(2))


def _in_front(eye: Eye, mask: Floats) -> Floats:
    """Other things that are nearer than most of `mask`."""
    nearest = float(np.percentile(eye.truth[::2, ::2][mask[::2, ::2] > 0], 70))
    return ((eye.numbers > 0) & (eye.truth > nearest)) * (1 - mask)


def _window(rng: Generator, corners: Floats) -> tuple[Floats, Floats]:
    """The middle and the size of one around a thing with these corners."""
    size = window_size(torch.tensor(corners[1] - corners[0])).numpy()
    return corners.mean(0) + size * rng.normal(0, 0.025, 2), size * np.exp(rng.normal(0.02, 0.07, 2))


def _astray(rng: Generator, eye: Eye, guess: Floats, size: Floats) -> NDArray[np.float64] | None:
    """A shift that puts the `guess` on no thing at all, as when its object has left it behind."""
    shift = size * rng.uniform((-1, 0), (1, 0.8))
    under = sampled(
        eye.numbers, (np.argwhere(guess > 0.5)[None, ::50, ::-1] + shift).astype(np.float32), 1, nearest=True
    )
    return shift if np.mean(under > 0) < 0.1 else None


def example(
    rng: Generator, pair: Pair, other: Pair | None, photos: Sequence[NDArray[np.uint8]]
) -> tuple[NDArray[Any], ...]:
    """Both crops' colours and maps, the first guess, its kind, the hint's corners, and the way from crop to crop.

    The maps are the matcher's disparity and confidence, the mask, and what is in front. If there is an `other` pair,
    the second crop shows that, and so the thing is gone.
    """
    order = int(rng.choice([-1, 1]))
    eyes, number = eyes_of(pair)[::order], rng.choice(things_in(pair.disparity[:, 3]))
    masks = [(eye.numbers == number).astype(np.float32) for eye in eyes]
    fronts = [_in_front(eye, mask) for eye, mask in zip(eyes, masks, strict=True)]
    start = random_guess(rng, masks[0], fronts[0])
    corners = np.reshape(start.box, (2, 2)) if start.box else bounds(start.guess)
    width = _CUT * masks[0].shape[1]
    if start.point:
        corners = np.array([start.point] * 2)

    (centre, size), (next_centre, next_size) = _window(rng, corners), _window(rng, bounds(masks[0]))
    if start.point:
        size = np.full(2, POINT_WINDOW * width * rng.uniform(0.6, 1.4))
    turn = cv2.getRotationMatrix2D((0, 0), 0 if start.box else rng.normal(0, 5), 1)[:, :2] * (rng.choice([-1, 1]), 1)
    first, second = (_affine(_PLACES, turn * s, c) for c, s in ((centre, size), (next_centre, next_size)))
    inverse = np.linalg.inv(turn * size)
    back = _affine(_moved(rng, second), inverse, -inverse @ centre)  # where the first crop has the second's pixels
    level = float(np.median(eyes[0].truth[masks[0] > 0]))
    shifts = np.array([[0, 0], [-order * level, 0]])
    may_stray = not (start.box or start.point or start.sure) and rng.random() < _ASTRAY_SHARE
    if may_stray and (astray := _astray(rng, eyes[0], start.guess, size)) is not None:
        shifts, masks, fronts = shifts + astray, [0 * masks[0]] * 2, [0 * masks[0]] * 2
    if other:
        eyes[1], masks[1], fronts[1] = eyes_of(other)[0], 0 * masks[1], 0 * masks[1]

    disguise, colours, maps = Disguise(rng, _SQUARE, photos), [], []
    for eye, mask, front, window, shift in zip(eyes, masks, fronts, (first, second), shifts, strict=True):
        places = _affine(window, np.eye(2), shift)
        on_disguise = _affine(window, 0.7 * CROP * inverse, CROP * (0.5 - 0.7 * inverse @ centre)).clip(1, CROP - 1)
        shown, confidence = sampled(mask, places), sampled(eye.confidence, places, -1, nearest=True)
        matched = disguise.disparity(sampled(eye.matched, places, nearest=True), level, on_disguise)
        colours.append(disguise.colours(sampled(eye.colours, places), shown, on_disguise))
        maps.append([matched, confidence, shown, sampled(front, places)])
    hint = np.sort((corners - centre) @ inverse.T, axis=0)
    kind = [bool(start.box), bool(start.point), start.sure, size.mean() / width * np.exp(rng.normal(0, 0.3))]
    guess = sampled(start.guess, _moved(rng, first))
    arrays = np.transpose(colours, (0, 3, 1, 2)), maps, guess[None], kind, hint, 2 * back
    return tuple(np.ascontiguousarray(array, np.float32) for array in arrays)
