"""The engine works in 8 bits. What it has left alone is taken from the input again, with all its bits."""

import logging

import cv2
import numpy as np

from engine.result import StereoResult
from engine.sinks.video import to_frame
from engine.sources.deep import FULL_CHROMA, to_yuv
from engine.sources.frames import SourceFrame
from engine.sources.layout import Image
from engine.sources.media import Colour

log = logging.getLogger("stereofill")

_RESAMPLED = 0.25  # of an eye; removal changes far less outside its mask


class DeepViews:
    """Gives both eyes in 10-bit YUV, by the input's `colour` tags."""

    def __init__(self, colour: Colour) -> None:
        self._colour, self._warned = colour, False

    def __call__(self, result: StereoResult, frame: SourceFrame) -> list[Image]:
        assert frame.deep
        views, masks = (result.left, result.right), (result.mask, result.right_mask)
        return list(map(self._merge, views, masks, (frame.left, frame.right), frame.deep()))

    def _merge(self, view: Image, mask: Image, before: Image, deep: Image) -> Image:
        changed = (cv2.inRange(view, before, before) == 0) | mask
        if np.count_nonzero(changed) - np.count_nonzero(mask) > _RESAMPLED * mask.size:
            changed[:] = True
            if not self._warned:
                self._warned = True
                log.warning("Rectified or swapped views have only 8 bits; see --geometry camera and --swap-eyes")
        x, y, width, height = cv2.boundingRect(changed.view(np.uint8))
        if width:
            part = np.s_[y : y + height, x : x + width]
            painted = to_yuv(to_frame(view[part], FULL_CHROMA, self._colour.matrix, self._colour.range), [])
            np.copyto(deep[part], painted, where=changed[part][..., None])
        return deep
