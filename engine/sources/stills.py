"""Still pictures, read with Pillow: ordinary ones, JPS, MPO, spatial HEIC and VR180."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps
from pillow_heif import register_heif_opener

from engine.errors import InputError
from engine.sources import xmp
from engine.sources.layout import Image, Layout
from engine.sources.media import VideoTags, check_size

register_heif_opener()

CROSS_EYED_SUFFIXES = {".jps", ".pns"}
STILL_SUFFIXES = CROSS_EYED_SUFFIXES | {
    *(".jpg", ".jpeg", ".mpo", ".png", ".webp", ".heic", ".heif"),
    *(".bmp", ".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".pfm"),
}

# A HEIF `ster` box: size, type, version and flags, group id, a count of two, and the left and right item ids.
_HEIF_STEREO_GROUP = re.compile(rb"\0\0\0\x1cster\0{4}.{4}\0\0\0\x02(.{4})(.{4})", re.DOTALL)
# A JPS descriptor: signature, length, separation, flags, packing (2 side by side, 3 top-bottom), and 1 for stereo.
_JPS_DESCRIPTOR = re.compile(rb"_JPSJPS_...(.)([\x02\x03])\x01", re.DOTALL)
_JPS_HALF_SIZE, _JPS_LEFT_FIRST = 0b011, 0b100
# How Pillow's PNG, TIFF and PNM decoders are told of 16-bit samples, which in colour they cut to 8 bits.
_16_BIT_SAMPLES = re.compile(r";16[BLN]|, 65535\)")
_COLOUR_SPACE = slice(16, 20)  # in an ICC profile


@contextmanager
def open_still(path: Path) -> Iterator[PIL.Image.Image]:
    """Opens a picture without decoding it. A failure to decode it within the block becomes an InputError."""
    with path.open("rb") as file:
        try:
            image = PIL.Image.open(file)
            check_size(path, *image.size, eyes=2)
            yield image
        except InputError:
            raise
        except PIL.UnidentifiedImageError:
            raise InputError(f"{path}: unreadable, as it is damaged or not a picture") from None
        except PIL.Image.DecompressionBombError:
            raise InputError(f"{path}: the picture is beyond the size limit; scale it down") from None
        except (OSError, EOFError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all of these
            raise InputError(f"{path}: the picture is truncated or damaged ({error})") from error


def read_still(path: Path) -> tuple[Image, ...]:
    """The upright picture, or the left and right eye of a file that stores them apart."""
    with open_still(path) as image:
        if image.mode == "F":
            raise InputError(f"{path}: holds floating-point values, like a disparity map, and not a picture")
        if is_16_bit(image):
            return (read_16_bit(path),)
        views = []
        for frame in _eye_frames(path, image):
            image.seek(frame)
            views.append(image.copy())
        if right := xmp.right_eye(image):
            views = [views[0], PIL.Image.open(BytesIO(right))]
        orientation = views[0].getexif().get(ExifTags.Base.Orientation, 1)  # an MPO may tag only its first view
        return tuple(_bgr(view, orientation) for view in views)


def is_16_bit(image: PIL.Image.Image) -> bool:
    """For a picture that has not been decoded yet."""
    return image.mode.startswith("I") or bool(_16_BIT_SAMPLES.search(str(getattr(image, "tile", ""))))


def read_16_bit(path: Path) -> Image:
    """Upright BGR uint16. Pillow has no mode for that, so OpenCV decodes it."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if image is None or image.dtype != np.uint16:
        raise InputError(f"{path}: the picture is damaged, or its samples are not unsigned ones of 8 or 16 bits")
    return image


def read_tags(path: Path) -> VideoTags:
    """A profile for grey or for inks is left out, as it does not describe the colours that are read."""
    with open_still(path) as image:
        profile = image.info.get("icc_profile") or b""
        return VideoTags(sphere=xmp.sphere(image), profile=profile if profile[_COLOUR_SPACE] == b"RGB " else None)


def tagged_layout(path: Path) -> Layout | None:
    """The layout that a still's metadata or suffix gives."""
    with open_still(path) as image:
        if len(_eye_frames(path, image)) == 2 or xmp.right_eye(image):
            return Layout()
        for _, segment in getattr(image, "applist", ()):
            if descriptor := _JPS_DESCRIPTOR.match(segment):
                flags, packing = map(ord, descriptor.groups())
                return Layout(packing == 3, half=bool(flags & _JPS_HALF_SIZE), right_first=not flags & _JPS_LEFT_FIRST)
    return Layout(right_first=True) if path.suffix.lower() in CROSS_EYED_SUFFIXES else None


def _eye_frames(path: Path, image: PIL.Image.Image) -> list[int]:
    """Which of the file's frames to read: the left and right eye, or else the main one."""
    main, frames = image.tell(), list(range(getattr(image, "n_frames", 1)))
    if image.format == "MPO":  # phones keep previews and HDR gain maps this way too
        first = image.size, image.mode
        image.seek(1)
        return [0, 1] if (image.size, image.mode) == first else [0]
    if image.format == "HEIF" and (group := _HEIF_STEREO_GROUP.search(path.read_bytes())):
        if len(frames) > 2:  # the main picture is a third, for flat screens
            frames.remove(main)
        if len(frames) != 2:
            raise InputError(f"{path}: cannot tell which pictures of this spatial HEIC are the eyes; export the two")
        return frames if group[1] < group[2] else frames[::-1]  # frames come in the order of their item ids
    return [main]


def _bgr(image: PIL.Image.Image, orientation: int) -> Image:
    image.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    return cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGR)
