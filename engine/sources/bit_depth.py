"""Brings 16-bit pictures to 8 bits. Thermal cameras, and sensors of 10 to 14 bits, use only a sliver of the range."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np

from engine.sources.layout import Image
from engine.sources.media import BEGINNING, Media, Picture, Start

log = logging.getLogger("stereofill")

_WHITE = 2**16 - 1
_ORDINARY_SPAN = 2**14  # pictures that span this many levels are true 16-bit ones, and keep their brightness


def in_8_bits(sources: Sequence[Media]) -> list[Media]:
    """The same sources, on one scale for all their frames. It is measured when the first 16-bit picture is read."""

    @cache
    def table() -> Image:
        names = " and ".join(str(media.path) for media in sources)
        log.info("Measuring the range of the 16-bit pictures in %s", names)
        low, high = _range_in_use(view for media in sources for picture in media.read() for view in picture.views)
        if high - low >= _ORDINARY_SPAN or high == low:
            low, high = 0, _WHITE
        else:
            log.warning("%s: the 16-bit levels in use, %d to %d, are scaled to 8 bits", names, low, high)
        return np.rint(np.interp(np.arange(_WHITE + 1), (low, high), (0, 255))).astype(np.uint8)

    def read(media: Media, start: Start = BEGINNING) -> Iterator[Picture]:
        for picture in media.read(start):
            views = (table()[view] if view.dtype == np.uint16 else view for view in picture.views)
            yield replace(picture, views=tuple(views))

    return [replace(media, read=partial(read, media)) for media in sources]


def _range_in_use(views: Iterator[Image]) -> tuple[int, int]:
    """The lowest and highest level. Stuck pixels, which a median filter takes out, cannot stretch it far."""
    lows, highs = [], []
    for view in views:
        if view.dtype == np.uint16:
            filtered = cv2.medianBlur(view, 3)
            lows.append((view.min(), filtered.min()))
            highs.append((view.max(), filtered.max()))
    (lowest, low), (highest, high) = np.min(lows, 0).tolist(), np.max(highs, 0).tolist()
    margin = (high - low) // 4 or _WHITE
    return max(lowest, low - margin), min(highest, high + margin)
