"""Video of more than 8 bits, as (H, W, 3) arrays of 10-bit Y, U and V, which go back into frames unchanged."""

from typing import cast

import av
import cv2
import numpy as np

from engine.sources.decoding import EXACT_COLOUR, upright
from engine.sources.layout import Image

FULL_CHROMA, QUARTER_CHROMA = "yuv444p10le", "yuv420p10le"
_CHROMA_STEPS = {FULL_CHROMA: (1, 1), "yuv422p10le": (1, 2), QUARTER_CHROMA: (2, 2)}  # rows, and columns
_ANY_SIZE = 16


def deep_format(frame: av.VideoFrame) -> str | None:
    """The 10-bit format with this frame's subsampling; None unless it is YUV of more than 8 bits."""
    stored = frame.format
    if stored.is_rgb or len(stored.components) < 3 or stored.components[0].bits <= 8:
        return None
    steps = _ANY_SIZE // stored.chroma_height(_ANY_SIZE), _ANY_SIZE // stored.chroma_width(_ANY_SIZE)
    return next((name for name, own in _CHROMA_STEPS.items() if own == steps), FULL_CHROMA)


def to_yuv(frame: av.VideoFrame, display_matrix: list[int]) -> Image:
    """Each chroma sample is repeated for the pixels that share it."""
    name = deep_format(frame) or FULL_CHROMA
    luma, *chroma = _planes(frame.reformat(format=name, interpolation=EXACT_COLOUR, threads=1))
    down, across = _CHROMA_STEPS[name]
    repeated = (cv2.resize(plane, None, fx=across, fy=down, interpolation=cv2.INTER_NEAREST) for plane in chroma)
    return upright(cv2.merge([luma, *(plane[: frame.height, : frame.width] for plane in repeated)]), display_matrix)


def from_yuv(image: Image, name: str) -> av.VideoFrame:
    frame = av.VideoFrame(image.shape[1], image.shape[0], name)
    luma, *chroma = _planes(frame)
    down, across = _CHROMA_STEPS[name]
    luma[:] = image[..., 0]
    for channel, plane in enumerate(chroma, 1):
        plane[:] = image[::down, ::across, channel]
    return frame


def _planes(frame: av.VideoFrame) -> list[Image]:
    rows = (np.frombuffer(cast(bytearray, plane), "<u2").reshape(plane.height, -1) for plane in frame.planes)
    return [samples[:, : plane.width] for samples, plane in zip(rows, frame.planes, strict=True)]
