"""Google's panorama metadata in a JPEG, where a VR180 or Cardboard Camera photograph also keeps its right eye."""

import base64
import html
import re
from dataclasses import replace

import PIL.Image

from engine.panorama import Equirectangular
from engine.sources.spherical import Sphere

STANDARD = b"http://ns.adobe.com/xap/1.0/\0"
EXTENDED = b"http://ns.adobe.com/xmp/extension/\0"
# What does not fit in one segment goes into pieces: a signature, a digest, the whole length, an offset and the text.
_PIECE = re.compile(re.escape(EXTENDED) + rb".{32}.{4}(.{4})(.*)", re.DOTALL)
AREAS = (
    ("CroppedAreaLeftPixels", "CroppedAreaImageWidthPixels", "FullPanoWidthPixels"),
    ("CroppedAreaTopPixels", "CroppedAreaImageHeightPixels", "FullPanoHeightPixels"),
)
_ANGLES = [f"{kind}{axis}Degrees" for kind in ("Pose", "InitialView") for axis in ("Heading", "Pitch", "Roll")]
_NUMBER = r"-?\d+(?:\.\d+)?"


def sphere(image: PIL.Image.Image) -> Sphere | None:
    text = _text(image)
    if (name := _property(text, "GPano:ProjectionType")) != "equirectangular":
        return Sphere(name, None) if name else None
    (left, right), (top, bottom) = (_cut_off(text, names) for names in AREAS)
    angles = ((angle, _property(text, f"GPano:{angle}", _NUMBER)) for angle in _ANGLES)
    known = tuple((angle, value) for angle, value in angles if value)
    return replace(Sphere.of(Equirectangular(top, bottom, left, right)), properties=known)


def right_eye(image: PIL.Image.Image) -> bytes | None:
    """The right eye's file. Only a panorama has one: a portrait keeps its unblurred copy under the same name."""
    text = _text(image)
    data = _property(text, "GPano:ProjectionType") and _property(text, "GImage:Data")
    return base64.b64decode(data + "==") if data else None  # cameras leave out the padding


def _cut_off(text: str, names: tuple[str, ...]) -> tuple[float, float]:
    """The shares of the whole panorama that lie before and after the picture, along one axis."""
    start, length, whole = (float(_property(text, f"GPano:{name}", _NUMBER) or 0) for name in names)
    if not 0 < length < whole:
        return 0, 0
    start = min(max(start, 0), whole - length)
    return start / whole, (whole - length - start) / whole


def _text(image: PIL.Image.Image) -> str:
    segments = [segment for _, segment in getattr(image, "applist", ())]
    standard = [segment for segment in segments if segment.startswith(STANDARD)]
    pieces = sorted(piece.groups() for piece in map(_PIECE.match, segments) if piece)
    return b"".join([*standard, *(piece for _, piece in pieces)]).decode(errors="replace")


def _property(text: str, name: str, pattern: str = "[^\"'<]+") -> str | None:
    """A value that is written either as an attribute or as an element."""
    value = re.search(rf"""{name}(?:\s*=\s*["']|>)({pattern})""", text)
    return html.unescape(value[1]).strip() if value else None
