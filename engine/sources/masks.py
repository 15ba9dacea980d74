"""Gives each frame its mask, at the size of an eye."""

import logging
from dataclasses import replace
from math import isclose
from pathlib import Path

import cv2
import numpy as np

from engine.errors import InputError
from engine.sources.layout import Image, Layout
from engine.sources.mask_files import open_masks
from engine.sources.media import Media
from engine.sources.stretch import Excerpt

log = logging.getLogger("stereofill")

_SAME_ASPECT = 0.015  # room for sizes that were rounded
_SAME_PLACE = 0.2  # of an eye, between the centres of one object in both

Shape = tuple[int, ...]
EyeMasks = tuple[Image, Image | None]


class Masks:
    """Masks from a picture, a folder, a clip or annotations, drawn on the left eye or on the whole packed frame."""

    def __init__(self, path: Path | str, invert: bool = False) -> None:
        self._path, self._invert = Path(path), invert
        self._source = open_masks(self._path)
        self._last: tuple[Image, Shape, EyeMasks] | None = None
        self._packed: bool | None = None
        self._marked = self._warned = False
        self._skipped: list[int] = []

    def pair_with(self, frames: Media, excerpt: Excerpt | None = None) -> None:
        """Matches the masks to these frames by name, number or time. Without this, they are taken in order."""
        self._source.pair_with(frames, excerpt)

    def at(self, index: int, shape: Shape, layout: Layout, time: float = 0.0) -> EyeMasks:
        """The left and right mask of a frame whose eyes are `shape` (H, W). `index` rises from call to call."""
        mask = self._source.at(index, time)
        if mask is None:
            self._skipped.append(index)
            return np.zeros(shape, bool), None
        if not (self._last and self._last[0] is mask and self._last[1] == shape):
            self._last = mask, shape, self._fit(mask != self._invert, shape, layout)
        return self._last[2]

    def finish(self) -> None:
        if not self._marked:
            log.warning("%s: the mask is empty, so nothing was removed", self._path)
        elif self._skipped:
            message = "%s has no mask for %d of the frames; the first is frame %d"
            log.warning(message, self._path, len(self._skipped), self._skipped[0] + 1)

    def _fit(self, mask: Image, shape: Shape, layout: Layout) -> EyeMasks:
        self._marked |= bool(mask.any())
        half = layout.halves(mask)[0].shape
        stored = tuple(side / 2 if layout.half and axis == layout.axis else side for axis, side in enumerate(shape))
        one_eye = _same_aspect(mask.shape, shape) or _same_aspect(mask.shape, stored)
        packed = _same_aspect(half, stored) or _same_aspect(half, shape)
        if not one_eye and not packed:
            raise InputError(
                f"{self._path}: the mask is {mask.shape[1]}x{mask.shape[0]} but an eye is {shape[1]}x{shape[0]}; "
                "its size may differ, but not its aspect ratio"
            )
        if not self._warned and mask.mean() > 0.5:
            self._warned = True
            fix = f"{'leave out' if self._invert else 'add'} --invert-mask"
            log.warning(
                "%s covers %.0f%% of the frame and may be inverted: if so, %s", self._path, 100 * mask.mean(), fix
            )
        if not packed or (one_eye and not self._marks_both_eyes(mask, layout)):
            return _resize(mask, shape), None
        left, right = (_resize(eye, shape) for eye in replace(layout, half=False).eyes([mask]))
        return left, right if right.any() else None

    def _marks_both_eyes(self, mask: Image, layout: Layout) -> bool:
        """A half-size frame has the shape of one eye, so the first mask with an object in it decides for all."""
        if self._packed is None and mask.any():
            first, second = layout.halves(mask)
            self._packed = bool(first.any() and second.any()) and np.allclose(
                _centre(first), _centre(second), rtol=0, atol=_SAME_PLACE
            )
            log.warning(
                "%s is taken as drawn on %s", self._path, "the packed frame" if self._packed else "the left eye"
            )
        return bool(self._packed)


def _same_aspect(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return isclose(first[0] * second[1], first[1] * second[0], rel_tol=_SAME_ASPECT)


def _centre(mask: Image) -> Image:
    return np.argwhere(mask).mean(0) / mask.shape


def _resize(mask: Image, shape: Shape) -> Image:
    """Marks every pixel that the mask touches, so that thin parts survive shrinking."""
    return cv2.resize(mask * np.uint8(255), shape[::-1], interpolation=cv2.INTER_AREA) > 0
