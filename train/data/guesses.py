"""What a follower starts from: a user's box or point, a mask with mistakes, or a segmenter's outline."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from train.data.textures import Floats, smooth_noise

_BOX_SHARE, _POINT_SHARE, _SURE_SHARE = 0.4, 0.12, 0.2


class Guess(NamedTuple):
    """Maps are of the whole frame."""

    mask: Floats  # what the follower should find
    guess: Floats  # with what is hidden of it
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom
    point: tuple[float, float] | None = None
    sure: bool = False


def bounds(mask: Floats) -> Floats:
    """Its top left corner and its bottom right one."""
    x, y, width, height = cv2.boundingRect((mask > 0.5).view(np.uint8))
    return np.array([[x, y], [x + width, y + height]], np.float32)


def _patch(rng: Generator, mask: Floats) -> Floats:
    """An ellipse on some part of `mask`, and near its outline as a rule."""
    outline = np.concatenate(cv2.findContours((mask > 0.5).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])
    axes = np.sqrt(mask.sum()) * rng.uniform(0.1, 0.6, 2) + 1
    patch = np.zeros_like(mask)
    centre = outline[rng.integers(len(outline)), 0].tolist()
    cv2.ellipse(patch, centre, axes.astype(int).tolist(), rng.uniform(0, 180), 0, 360, 1, cv2.FILLED)
    return patch


def _with_hidden_parts(mask: Floats, front: Floats) -> Floats:
    outlines = cv2.findContours((mask > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = np.zeros_like(mask)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), 1)
    return np.maximum(mask, hull * front)


def _mistaken(rng: Generator, mask: Floats) -> Floats:
    guess = mask
    for _ in range(rng.integers(0, 4)):
        patch = _patch(rng, mask)
        guess = np.maximum(guess, patch) if rng.random() < 0.45 else guess * (1 - patch)
    if rng.random() < 0.3:  # thin parts go, or gaps close
        side = int(np.sqrt(mask.sum()) * rng.uniform(0.05, 0.3)) + 2
        operation = cv2.MORPH_OPEN if rng.random() < 0.5 else cv2.MORPH_CLOSE
        guess = np.asarray(cv2.morphologyEx(guess, operation, np.ones((side, side), np.uint8)), np.float32)
    return guess if guess.sum() > 0.3 * mask.sum() else mask


def random_guess(rng: Generator, mask: Floats, front: Floats) -> Guess:
    """For the thing whose `mask` this is. `front` is 1 on what is nearer."""
    kind, corners = rng.random(), bounds(mask)
    if kind < _BOX_SHARE:
        looseness = rng.choice([0.02, 0.05, 0.12]) * rng.uniform(-0.3, 1.2, (2, 2)) * np.array([[-1], [1]])
        left, top, right, bottom = (corners + looseness * (corners[1] - corners[0] + 20)).ravel().tolist()
        return Guess(mask, mask, box=(left, top, right, bottom))
    if kind < _BOX_SHARE + _POINT_SHARE:
        depth = cv2.distanceTransform((mask > 0.5).view(np.uint8), cv2.DIST_L2, 3)
        liking = depth * (2 + smooth_noise(rng, (mask.shape[0], mask.shape[1]), 15))
        y, x = np.unravel_index(liking.argmax(), mask.shape)
        return Guess(mask, mask, point=(float(x), float(y)))
    whole = _with_hidden_parts(mask, front) if rng.random() < 0.6 else mask
    return Guess(mask, whole, sure=True) if kind > 1 - _SURE_SHARE else Guess(mask, _mistaken(rng, whole))
