"""From a rendered shadow to an example: what a real camera, matcher, segmenter and earlier frames would make of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from train.data import outlines
from train.data.textures import Floats, Shape, random_texture, smooth_noise
from train.models.shadow_cues import BLACK

_LOGS = np.log(np.arange(256, dtype=np.float32) + np.float32(BLACK))
_PATTERNS, _PATTERN_SHAPE = 96, (192, 256)
_SHADOWLESS, _PATTERNED, _STAINED, _GREY, _MISPLACED = 0.07, 0.25, 0.2, 0.08, 0.3  # shares of the examples
_ALONE, _STANDING, _PASSED_BY = 0.6, 0.08, 0.15  # with no earlier frames; with an object at rest; and another's shadow


class Example(NamedTuple):
    """The inputs of `ShadowNet`, the true gain, and where that is known. Maps are (h, w) or (h, w, 3)."""

    logs: Floats
    mask: Floats
    disparity: Floats
    plate: Floats
    known: Floats
    gain: Floats
    counted: Floats


def random_patterns(photos: Sequence[NDArray[np.uint8]]) -> list[Floats]:
    """Reflectances to multiply a picture by, as logarithms about zero."""
    rng = np.random.default_rng(0)
    logs = (np.log(random_texture(rng, _PATTERN_SHAPE, photos) + 30, dtype=np.float32) for _ in range(_PATTERNS))
    return [each - each.mean((0, 1)) for each in logs]


def _warped(image: Floats, warp: NDArray[Any], shape: Shape, border: int = cv2.BORDER_REPLICATE) -> Floats:
    return np.asarray(cv2.warpAffine(image, warp, shape[::-1], borderMode=border), np.float32)


def _moved(image: Floats, shift: NDArray[Any], border: int = cv2.BORDER_CONSTANT) -> Floats:
    return _warped(image, np.array([[1, 0, shift[0]], [0, 1, shift[1]]], float), image.shape[:2], border)


def _in_colour(plane: Floats, colour: NDArray[Any] | tuple[int, ...] = (1, 1, 1)) -> Floats:
    return np.asarray(cv2.transform(plane, np.reshape(colour, (3, 1)).astype(np.float32)), np.float32)


def _reframed(rng: Generator, record: np.void, shape: Shape) -> tuple[Floats, Floats, Floats, Floats]:
    """The logs of the unshaded view, the gain, the mask and the disparity around the object; at times mirrored."""
    size, zoom = np.array(shape[::-1]), 1 + 0.7 * max(rng.uniform(-1, 1), 0)
    x, y, wide, tall = cv2.boundingRect(record["mask"].view(np.uint8))
    corner = zoom * np.array([x + wide / 2, y + 0.8 * tall]) - rng.uniform((0.3, 0.4), (0.7, 0.75)) * size
    warp = np.c_[zoom * np.eye(2), -corner.clip(0, zoom * np.array(record["mask"].shape[::-1]) - size).round()]
    if rng.random() < 0.5:
        warp[0] = (0, 0, size[0] - 1) - warp[0]
    maps = *(cv2.LUT(record[name], _LOGS) for name in ("view", "unshaded")), record["mask"], record["disparity"]
    view, clean, mask, disparity = (_warped(np.asarray(each, np.float32), warp, shape) for each in maps)
    mask = (mask > 0.4).astype(np.float32)
    return clean, (clean - view) * _in_colour(1 - mask), mask, disparity


def _stain(rng: Generator, mask: Floats) -> Floats:
    """A mat, a tray or a spill at the object's foot: dark, and no shadow."""
    x, y, wide, tall = cv2.boundingRect(mask.astype(np.uint8))
    canvas, size = np.zeros((64, 64), np.uint8), rng.uniform((12, 5), (70, 35))
    (outlines.box, outlines.polygon, outlines.blob)[rng.integers(3)](rng, canvas)
    place = np.array([x, y]) + rng.normal((0.5, 0.9), (0.8, 0.35)) * (wide, tall) - size / 2
    drawn = cv2.warpAffine(canvas, np.c_[np.diag(size / 64), place], mask.shape[::-1]) / np.float32(255)
    return _in_colour(drawn * (1 - mask), -rng.uniform(0.15, 1.5) * (1 + rng.normal(0, 0.2, 3)))


def _redecorated(rng: Generator, clean: Floats, mask: Floats, patterns: Sequence[Floats]) -> Floats:
    """Real rooms are busier than rendered ones."""
    for region, share in (1 - mask, _PATTERNED), (mask, _PATTERNED):
        if rng.random() < share:
            top, left = rng.integers(0, np.subtract(_PATTERN_SHAPE, mask.shape))
            pattern = patterns[int(rng.integers(len(patterns)))][top:, left:][: mask.shape[0], : mask.shape[1]]
            clean = clean + pattern * _in_colour(region * rng.uniform(0.1, 0.9))
    if rng.random() < _STAINED:
        clean = clean + _stain(rng, mask)
    light = 0.14 * rng.random() ** 3 * smooth_noise(rng, mask.shape, rng.uniform(25, 90))
    return clean + _in_colour(light)


def _matched(rng: Generator, disparity: Floats) -> Floats:
    """With fattened outlines, and errors both fine and broad."""
    side = int(rng.integers(1, 4))
    soft = cv2.GaussianBlur(cv2.dilate(disparity, np.ones((side, side), np.uint8)), (5, 5), rng.uniform(0.3, 1.3))
    level = 0.03 * rng.random() ** 2 * float(disparity.mean())
    error = 0.4 * smooth_noise(rng, disparity.shape, 4) + smooth_noise(rng, disparity.shape, 16)
    return np.asarray(soft + level * error, np.float32)


def _segmented(rng: Generator, mask: Floats) -> Floats:
    """Too wide, or at times a little off, which leaves some of the object in view."""
    side = int(rng.choice([1, 1, 2, 2, 3, 5]))
    drawn = np.asarray(cv2.dilate(mask, np.ones((side, side), np.uint8)), np.float32)
    return _moved(drawn, rng.integers(-1, 2, 2), cv2.BORDER_REPLICATE) if rng.random() < _MISPLACED else drawn


def _plate(rng: Generator, clean: Floats, gain: Floats, mask: Floats) -> tuple[Floats, Floats]:
    """From up to three earlier frames, slightly misaligned, in which the object was here or somewhere to one side."""
    plate, kind = np.zeros_like(clean), rng.random()
    if kind < _ALONE:
        return plate, np.zeros_like(mask)
    stands, known, unmasked = kind < _ALONE + _STANDING, np.zeros_like(mask), rng.random() < 0.7
    way = rng.normal(0, (1, 0.2)) * (1 if stands else rng.uniform(5, 45))
    if not stands:
        clean = clean + _in_colour(mask) * (_moved(clean, rng.normal(0, 40, 2), cv2.BORDER_REFLECT) - clean)
    for share in np.linspace(1, 0, rng.integers(1, 4), endpoint=False):
        then = _moved(
            clean - _moved(gain, share * way * (not stands)), rng.normal(0, 0.2 + 0.2 * stands, 2), cv2.BORDER_REPLICATE
        )
        shown = _moved(np.ones_like(mask), rng.normal(0, (14, 4))) > 0.99
        shown &= (stands and unmasked) | (_moved(mask, share * way * (1 + stands)) < 0.01)
        plate = np.maximum(plate, then * _in_colour(shown.astype(np.float32)))
        known = np.maximum(known, shown)
    drift = rng.normal(0, 0.012) + 0.04 * rng.random() ** 3 * smooth_noise(rng, mask.shape, rng.uniform(8, 40))
    return plate + _in_colour(drift), known * (smooth_noise(rng, mask.shape, 6) < rng.uniform(1.5, 4))


def example(rng: Generator, record: np.void, other: np.void, shape: Shape, patterns: Sequence[Floats]) -> Example:
    """The `other` record lends a shadow that is new since the earlier frames, and is not the object's."""
    clean, gain, mask, disparity = _reframed(rng, record, shape)
    contrast, tint = rng.uniform(0.8, 1.4), rng.normal(0, 0.06) * np.array([-1, 0, 1])
    depth = (rng.random() > _SHADOWLESS) * contrast * (0.8 + 0.4 * rng.random() + 1.2 * rng.random() ** 5) * (1 + tint)
    mixing = np.full((3, 3), 1 / 3) if rng.random() < _GREY else np.eye(3)
    exposure = 5 * (1 - contrast) + rng.normal(-0.05, 0.15) + (rng.normal(0, 0.04, 3) @ mixing)
    clean = np.asarray(cv2.transform(_redecorated(rng, clean, mask, patterns), np.c_[contrast * mixing, exposure]))
    gain = np.asarray(cv2.transform(gain, mixing * depth), np.float32)
    plate, known = _plate(rng, clean, gain, mask)
    if known.any() and rng.random() < _PASSED_BY:
        clean = clean - _moved(_reframed(rng, other, shape)[1], rng.choice([-1, 1]) * rng.uniform((25, -9), (70, 9)))
    noise = _in_colour(rng.uniform(0, 0.012) * smooth_noise(rng, mask.shape, 1.2))
    logs, plate, clean = (each.clip(_LOGS[0], _LOGS[-1]) for each in (clean - gain + noise, plate, clean + noise))
    drawn = _segmented(rng, mask)
    return Example(logs, drawn, _matched(rng, disparity), plate, known, clean - logs, 1 - mask * drawn)
