"""Views as still pictures. They carry the colour profile and the projection, and nothing else of the input's metadata,
so no location, thumbnail or second copy."""

import base64
import hashlib
import struct
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import PIL.Image
from PIL import ExifTags

from engine.sources import xmp
from engine.sources.layout import Image
from engine.sources.spherical import Sphere

_JPEG: dict[str, Any] = {"format": "JPEG", "quality": 95}
_FORMATS: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG", "compress_level": 1},
    **dict.fromkeys((".jpg", ".jpeg", ".jps"), _JPEG),
    **{suffix: {"format": "TIFF", "compression": "tiff_lzw"} for suffix in (".tif", ".tiff")},
    ".bmp": {"format": "BMP"},
}
PICTURE_SUFFIXES = tuple(_FORMATS)
MPO, VR180 = ".mpo", ".vr.jpg"

_APP1, _APP2 = 0xFFE1, 0xFFE2
_PIECE = 65_000  # bytes of XMP that fit in a segment
# The Multi-Picture Format, CIPA DC-007. A field is a tag, a TIFF type, a count, and a value or its offset.
_MPF = b"MPF\0"
_TIFF_HEADER = b"MM\0*\0\0\0\x08"
_LONG, _BYTES = 4, 7
_VERSION = 0xB000, _BYTES, 4, int.from_bytes(b"0100", "big")
_COUNT, _ENTRIES, _NUMBER, _BASE_VIEWPOINT = 0xB001, 0xB002, 0xB101, 0xB204
_DISPARITY_IMAGE, _REPRESENTATIVE = 0x020002, 1 << 29
_ENTRY = struct.Struct(">3I4x")  # a picture's kind, length and offset


def encode_photo(image: Image, suffix: str, profile: bytes | None, **options: Any) -> bytes:
    picture = PIL.Image.frombytes("RGB", image.shape[1::-1], image.tobytes(), "raw", "BGR")
    picture.save(file := BytesIO(), icc_profile=profile, **_FORMATS[suffix], **options)
    return file.getvalue()


def encode_mpo(left: Image, right: Image, profile: bytes | None) -> bytes:
    """Pillow's own MPO does not call its pictures a stereo pair, which is what 3D screens go by."""
    exif = PIL.Image.Exif()
    exif[ExifTags.Base.Software] = "stereofill"

    def eye(view: Image, fields: bytes) -> bytes:
        return encode_photo(view, ".jpg", profile, exif=exif, extra=_segment(_APP2, _MPF + _TIFF_HEADER + fields))

    def viewpoint(number: int) -> list[tuple[int, ...]]:
        return [(_NUMBER, _LONG, 1, number), (_BASE_VIEWPOINT, _LONG, 1, 1)]

    entries_at, blank = len(_TIFF_HEADER + _directory([_VERSION] * 3)), bytes(2 * _ENTRY.size)
    index = [_VERSION, (_COUNT, _LONG, 1, 2), (_ENTRIES, _BYTES, len(blank), entries_at)]
    first = bytearray(eye(left, _directory(index, entries_at + len(blank)) + blank + _directory(viewpoint(1))))
    second = eye(right, _directory([_VERSION, *viewpoint(2)]))
    origin = first.index(_MPF + _TIFF_HEADER) + len(_MPF)  # of all offsets
    _ENTRY.pack_into(first, origin + entries_at, _DISPARITY_IMAGE | _REPRESENTATIVE, len(first), 0)
    _ENTRY.pack_into(first, origin + entries_at + _ENTRY.size, _DISPARITY_IMAGE, len(second), len(first) - origin)
    return bytes(first) + second


def encode_vr180(left: Image, right: Image, profile: bytes | None, sphere: Sphere) -> bytes:
    """A JPEG of the left eye, with the right eye's in its extended XMP."""
    extended = _xmp({"GImage:Data": base64.b64encode(encode_photo(right, ".jpg", profile)).decode()})
    digest = hashlib.md5(extended, usedforsecurity=False).hexdigest().upper()
    panorama = {f"GPano:{name}": value for name, value in _panorama(sphere, left).items()}
    standard = _xmp(panorama | {"GImage:Mime": "image/jpeg", "xmpNote:HasExtendedXMP": digest})
    pieces = (
        xmp.EXTENDED + digest.encode() + struct.pack(">II", len(extended), at) + extended[at : at + _PIECE]
        for at in range(0, len(extended), _PIECE)
    )
    segments = b"".join(_segment(_APP1, content) for content in (xmp.STANDARD + standard, *pieces))
    return encode_photo(left, ".jpg", profile, extra=segments)


def _panorama(sphere: Sphere, view: Image) -> dict[str, object]:
    assert sphere.projection
    properties: dict[str, object] = {"ProjectionType": sphere.name, **dict(sphere.properties)}
    cut_off = sphere.projection.left, sphere.projection.top
    for names, length, share, before in zip(
        xmp.AREAS, view.shape[1::-1], sphere.projection.shares, cut_off, strict=True
    ):
        properties.update(zip(names, (round(before * length / share), length, round(length / share)), strict=True))
    return properties


def _xmp(properties: dict[str, object]) -> bytes:
    attributes = " ".join(f'{name}="{value}"' for name, value in properties.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" '
        'xmlns:GImage="http://ns.google.com/photos/1.0/image/" xmlns:xmpNote="http://ns.adobe.com/xmp/note/" '
        f"{attributes}/></rdf:RDF></x:xmpmeta>"
    ).encode()


def _segment(marker: int, content: bytes) -> bytes:
    return struct.pack(">HH", marker, len(content) + 2) + content


def _directory(fields: Sequence[tuple[int, ...]], next_at: int = 0) -> bytes:
    packed = b"".join(struct.pack(">HHII", *field) for field in fields)
    return struct.pack(">H", len(fields)) + packed + struct.pack(">I", next_at)
