"""One frame as the bytes of a file."""

import cv2
import numpy as np

from engine.errors import InputError
from engine.sources.layout import Image

VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])


def encode_picture(image: Image, suffix: str) -> bytes:
    """For depth and masks, which have no colour profile."""
    encoded, data = cv2.imencode(suffix, image)
    if not encoded:
        raise InputError(f"a {image.shape[1]}x{image.shape[0]} picture cannot be written as {suffix}")
    return data.tobytes()


def encode_pfm(values: Image) -> bytes:
    """Middlebury's format: rows from the bottom up, and a negative scale for little-endian."""
    height, width = values.shape
    return f"Pf\n{width} {height}\n-1\n".encode() + values[::-1].astype("<f4").tobytes()


def encode_ply(vertices: Image) -> bytes:
    """`vertices` are `VERTEX` records, in RGB."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment metres; x right, y down, z forward",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        "end_header\n",
    ]
    return "\n".join(header).encode() + vertices.tobytes()
