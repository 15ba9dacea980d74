"""Depth in the forms that files hold: colours, 16-bit integers and points."""

import logging
from typing import NamedTuple

import cv2
import numpy as np

from engine.result import StereoResult
from engine.sinks.formats import VERTEX
from engine.sources.layout import Image

log = logging.getLogger("stereofill")

_HEADROOM = 0.25  # of the range, for things that come nearer later
_NARROWEST = 4.0  # pixels of disparity, so that noise on a flat wall does not span the colours
_BLANK = 8.0  # standard deviation of a frame with nothing in it, as in a fade


def shown_confidence(result: StereoResult) -> Image:
    """For the depth of the scene as shown. It is 0 behind a removed object, where this frame has measured nothing."""
    return np.where(result.disparity == result.observed_disparity, result.confidence, np.float32(0))


class SureDepth(NamedTuple):
    """Leaves out the pixels whose confidence is under `threshold`."""

    threshold: float

    def values(self, result: StereoResult) -> Image:
        """Metres, or without a rig the disparity; NaN where it is unsure."""
        return self.blank(result.disparity if result.depth is None else result.depth, result, np.nan)

    def blank(self, image: Image, result: StereoResult, nothing: float) -> Image:
        if self.threshold:
            image = image.copy()
            image[shown_confidence(result) < self.threshold] = nothing
        return image


class ColourScale:
    """Paints disparity from blue (far) to red (near). The first frame that is not blank fixes the scale."""

    def __init__(self) -> None:
        self._far, self._span, self._fixed = 0.0, _NARROWEST, False

    def __call__(self, disparity: Image, view: Image) -> Image:
        if not self._fixed:
            far, near = np.percentile(disparity, [1, 99]).tolist()
            self._far = min(far, 0.0)
            self._span = max((near - self._far) * (1 + _HEADROOM), _NARROWEST)
            self._fixed = bool(view.std() > _BLANK)
        levels = np.clip((disparity - self._far) * (255 / self._span), 0, 255).astype(np.uint8)
        return cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)


class FixedPoint:
    """Values times `scale` in 16 bits. As in KITTI's files, 0 is unknown: it stands for what does not fit."""

    def __init__(self, scale: int, unit: str) -> None:
        self._scale, self._unit = scale, unit
        self._warned = False

    def __call__(self, values: Image) -> Image:
        scaled = np.rint(values * self._scale)
        fits = (scaled >= 0) & (scaled <= 65535)
        if not self._warned and (np.isfinite(values) & ~fits).any():
            self._warned = True
            message = (
                "A 16-bit PNG holds 0 to %.1f %s: %.0f%% of a frame is outside, and is written as 0 (.npy keeps it)"
            )
            log.warning(message, 65535 / self._scale, self._unit, 100 * np.mean(~fits))
        return np.where(fits, np.maximum(scaled, 1), 0).astype(np.uint16)


def coloured_points(points: Image, view: Image) -> Image:
    """`VERTEX` records for the pixels at a finite distance."""
    known = np.isfinite(points).all(-1)
    vertices = np.empty(np.count_nonzero(known), VERTEX)
    vertices["position"], vertices["colour"] = points[known], view[known][:, ::-1]
    return vertices
