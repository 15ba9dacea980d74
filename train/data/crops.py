"""From a numbered pair to the follower's example. Its two eyes stand for two frames in which the camera has moved."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from train.data.guesses import bounds, random_guess
from train.data.scenes import Pair
from train.data.subjects import Eye, eyes_of, things_in
from train.data.textures import Floats, random_texture, smooth_noise
from train.models.cues import CROP, POINT_WINDOW, window_size

_SQUARE = CROP, CROP
_PAINTED_SHARE, _FLAT_SHARE = 0.4, 0.1
_CUT = 1.6  # a pair is the middle of a frame that is so many times as wide
_PLACES = np.stack(np.meshgrid(*[(np.arange(CROP, dtype=np.float32) + 0.5) / CROP - 0.5] * 2), -1)


def _at(image: Floats, places: Floats, border: float = 0, nearest: bool = False) -> Floats:
    mode = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return np.asarray(cv2.remap(image, places - 0.5, None, mode, borderValue=border), np.float32)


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


def _paint(rng: Generator, photos: Sequence[NDArray[np.uint8]]) -> list[tuple[Floats, Floats]]:
    """A texture and its cover for the thing, and for the rest. Real things have windows, clothes and highlights."""
    coats = []
    for _ in range(2):
        texture, cover = np.zeros((*_SQUARE, 3), np.float32), np.zeros(_SQUARE, np.float32)
        if rng.random() < _PAINTED_SHARE:
            texture = random_texture(rng, _SQUARE, photos)
            patches = np.clip(8 * (smooth_noise(rng, _SQUARE, rng.uniform(20, 70)) + rng.uniform(-0.7, 2)), 0, 1)
            cover = patches * rng.uniform(0.3, 0.9)
        coats.append((texture, cover))
    return coats


def _camera(rng: Generator, colours: list[Floats]) -> list[Floats]:
    saturation = 0.0 if rng.random() < 0.08 else rng.uniform(0.7, 1.6)
    mix = (saturation * np.eye(3)[rng.permutation(3)] + (1 - saturation) / 3) * rng.uniform(0.8, 1.4)
    offset = rng.uniform(-30, 15)
    shown = (cv2.transform(view, mix * rng.normal(1, 0.025) * rng.normal(1, 0.008, (3, 1))) for view in colours)
    return [np.clip(view + offset, 0, 255) for view in shown]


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

    def window(corners: Floats) -> tuple[Floats, Floats]:
        size = window_size(torch.tensor(corners[1] - corners[0])).numpy()
        return corners.mean(0) + size * rng.normal(0, 0.025, 2), size * np.exp(rng.normal(0.02, 0.07, 2))

    (centre, size), (next_centre, next_size) = window(corners), window(bounds(masks[0]))
    if start.point:
        size = np.full(2, POINT_WINDOW * width * rng.uniform(0.6, 1.4))
    turn = cv2.getRotationMatrix2D((0, 0), 0 if start.box else rng.normal(0, 5), 1)[:, :2] * (rng.choice([-1, 1]), 1)
    shift = -order * float(np.median(eyes[0].truth[masks[0] > 0])), 0
    first, second = (_affine(_PLACES, turn * s, c) for c, s in ((centre, size), (next_centre, next_size)))
    inverse = np.linalg.inv(turn * size)
    back = _affine(_moved(rng, second), inverse, -inverse @ centre)  # where the first crop has the second's pixels
    if other:
        eyes[1], masks[1], fronts[1] = eyes_of(other)[0], 0 * masks[1], 0 * masks[1]

    coats, colours, maps = _paint(rng, photos), [], []
    flat, depth_scale = rng.random() < _FLAT_SHARE, np.exp(rng.normal(0, 0.3))
    level, swell, bleed = abs(shift[0]), smooth_noise(rng, _SQUARE, 50), rng.uniform(-0.5, 2)
    for eye, mask, front, places, origin in zip(
        eyes, masks, fronts, (first, _affine(second, np.eye(2), np.array(shift))), (first, second), strict=True
    ):
        view, shown, own = (
            _at(eye.colours, places),
            _at(mask, places),
            _affine(origin, 0.7 * CROP * inverse, CROP * (0.5 - 0.7 * inverse @ centre)).clip(1, CROP - 1),
        )
        for (texture, cover), where in zip(coats, (shown, 1 - shown), strict=True):
            if cover.any():
                weight = _at(cover, own) * where
                view = np.asarray(cv2.blendLinear(_at(texture, own), view, weight, 1 - weight), np.float32)
        matched, confidence = _at(eye.matched, places, nearest=True), _at(eye.confidence, places, -1, nearest=True)
        if flat:  # as on a plain ground, which takes the thing's depth
            matched = np.maximum(matched, level * (1 + 0.04 * _at(swell, own)) * (_at(swell.T.copy(), own) < bleed))
        colours.append(view)
        maps.append([depth_scale * matched, confidence, shown, _at(front, places)])
    hint = np.sort((corners - centre) @ inverse.T, axis=0)
    kind = [bool(start.box), bool(start.point), start.sure, size.mean() / width * np.exp(rng.normal(0, 0.3))]
    guess = _at(start.guess, _moved(rng, first))
    arrays = np.transpose(_camera(rng, colours), (0, 3, 1, 2)), maps, guess[None], kind, hint, 2 * back
    return tuple(np.ascontiguousarray(array, np.float32) for array in arrays)
