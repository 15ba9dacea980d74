"""The pixels of `sensor_msgs/Image` and `CompressedImage` messages."""

import re
from typing import Any

import cv2

from engine.errors import InputError
from engine.sources.layout import Image

# An encoding's family: its samples to a pixel, and how they become BGR. OpenCV names a Bayer pattern by its second row.
_FAMILIES: dict[str, tuple[int, int | None]] = {
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
}
_SYNONYMS = {"yuv422": "uyvy8", "uyvy": "uyvy8", "yuv422_yuy2": "yuyv8", "yuyv": "yuyv8"}
_SYNONYMS |= {f"{bits}uc{count}": f"{name}{bits}" for bits in (8, 16) for count, name in [(1, "mono"), (3, "bgr")]}
_SYNONYMS |= {"8uc4": "bgra8"}
_ENCODING = re.compile(rf"({'|'.join(_FAMILIES)})(8|16)")
_BAYER = re.compile(r"bayer_[rgb]{4}")


def to_bgr(message: Any, name: str) -> tuple[Image, bool]:
    """The picture, as uint8 or uint16, and whether it is grey. `name` is for errors."""
    family, pixels = _decompress(message, name) if hasattr(message, "format") else _unpack(message, name)
    _, conversion = _FAMILIES[family]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion), family == "mono"


def _unpack(message: Any, name: str) -> tuple[str, Image]:
    spelling = message.encoding.lower()
    if not (encoding := _ENCODING.fullmatch(_SYNONYMS.get(spelling, spelling))):
        raise InputError(f"{name}: the encoding {message.encoding!r} is not supported; use mono, colour, Bayer or YUYV")
    family, size = encoding[1], int(encoding[2]) // 8
    height, row = message.height, message.width * _FAMILIES[family][0] * size
    if not (height and 0 < row <= message.step and height * message.step <= len(message.data)):
        raise InputError(f"{name}: {len(message.data)} bytes are no {message.width}x{height} {spelling} picture")
    rows = message.data[: height * message.step].reshape(height, -1)[:, :row]  # the rest of a row is padding
    samples = rows.view(f"{'>' if message.is_bigendian else '<'}u{size}").astype(f"u{size}")
    return family, samples.reshape(height, message.width, -1)


def _decompress(message: Any, name: str) -> tuple[str, Image]:
    """The format is such as "jpeg", or "rgb8; jpeg compressed bgr8", which ends with the order that is stored."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels = cv2.imdecode(message.data, flags) if len(message.data) else None
    if pixels is None:
        raise InputError(f"{name}: a picture of the format {message.format!r} is damaged, or is not JPEG or PNG")
    if pixels.ndim == 3:
        return "rgb" if "compressed rgb" in message.format else "bgr", pixels
    bayer = _BAYER.match(message.format)
    return bayer[0] if bayer and bayer[0] in _FAMILIES else "mono", pixels
