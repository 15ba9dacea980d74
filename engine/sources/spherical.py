"""The metadata of 180° and 360° footage, in Google's Spherical Video V2."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

from engine.panorama import PROJECTIONS, Equirectangular
from engine.sources.boxes import box
from engine.sources.layout import Layout

# By FFmpeg's AVSphericalProjection.
_WHOLE, _TILE, _HALF, _FLAT = 0, 2, 3, 4
_UNSUPPORTED = {1: "cubemap", 5: "fisheye"}
_TOP_BOTTOM, _LEFT_RIGHT, _BY_MESH, _RIGHT_LEFT = 1, 2, 3, 4  # `st3d`'s modes
_FIXED_POINT = 2**32
_VERSION = bytes(4)


@dataclass(frozen=True)
class Sphere:
    """How a picture that is not flat lies on the sphere."""

    name: str  # of the projection
    projection: Equirectangular | None  # None for one that is not supported
    boxes: bytes = b""  # what tells an MP4's player, if anything can
    properties: tuple[tuple[str, str], ...] = ()  # what else a photograph's GPano metadata says

    @classmethod
    def of(cls, projection: Equirectangular, pose: Sequence[int] = (0, 0, 0)) -> "Sphere":
        """`pose` is the yaw, pitch and roll, in 65536ths of a degree."""
        bounds = struct.pack(">4I", *(round(share * _FIXED_POINT) for share in astuple(projection)))
        header, data = box(b"prhd", _VERSION, struct.pack(">3i", *pose)), box(b"equi", _VERSION, bounds)
        boxes = box(b"sv3d", box(b"svhd", _VERSION, b"stereofill\0"), box(b"proj", header, data))
        return cls("equirectangular", projection, boxes)


def read_sphere(boxes: Mapping[bytes, bytes], mapping: Sequence[int]) -> Sphere | None:
    """From an MP4's video boxes, and the fields of FFmpeg's AVSphericalMapping, which knows nothing of meshes."""
    stored = boxes.get(b"sv3d", b"")
    if b"mshp" in stored:  # such a file may also call itself equirectangular, for older players
        return Sphere("mesh", None, _stereo_box(_BY_MESH) * _has_mode(boxes, _BY_MESH) + stored)
    if not mapping or mapping[0] == _FLAT:
        return None
    kind, pose = mapping[0], mapping[1:4]
    if kind not in (_WHOLE, _TILE, _HALF):
        return Sphere(_UNSUPPORTED.get(kind, "parametric"), None, stored)
    left, top, right, bottom = (bound % _FIXED_POINT / _FIXED_POINT for bound in mapping[4:8])
    return Sphere.of(PROJECTIONS["180"] if kind == _HALF else Equirectangular(top, bottom, left, right), pose)


def missed_layout(boxes: Mapping[bytes, bytes]) -> Layout | None:
    """FFmpeg reads `st3d`, but not its mode for the right eye first."""
    return Layout(right_first=True) if _has_mode(boxes, _RIGHT_LEFT) else None


def player_boxes(layout: Layout, sphere: Sphere | None) -> bytes:
    """What tells a headset how to play an MP4 whose left eye comes first."""
    boxes = sphere.boxes if sphere else b""
    if boxes.startswith(_stereo_box(_BY_MESH)):
        return boxes
    return _stereo_box(_TOP_BOTTOM if layout.stacked else _LEFT_RIGHT) + boxes


def _stereo_box(mode: int) -> bytes:
    return box(b"st3d", _VERSION, bytes([mode]))


def _has_mode(boxes: Mapping[bytes, bytes], mode: int) -> bool:
    return boxes.get(b"st3d") == _stereo_box(mode)
