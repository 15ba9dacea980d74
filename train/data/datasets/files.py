"""Pictures and disparity maps, one file at a time."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from train.data.textures import Floats

_PFM_HEADER = re.compile(rb"Pf\s+(\d+)\s+(\d+)\s+(-?)\S+[ \r]*\n")
_KITTI_UNIT = 256


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> NDArray[Any]:
    """By default upright 8-bit BGR, whatever the file holds."""
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, flags) if data.size else None
    if image is None:
        raise ValueError(f"{path}: the file is damaged, or in a format such as HEIC; save it as PNG or JPEG")
    return image


def read_pfm(path: Path) -> Floats:
    """A one-channel PFM. Unlike OpenCV, this takes only the byte order from the header's scale."""
    data = path.read_bytes()
    if not (header := _PFM_HEADER.match(data)):
        raise ValueError(f"{path}: the file is damaged, or not a one-channel PFM")
    width, height = int(header[1]), int(header[2])
    if len(data) - header.end() < 4 * width * height:
        raise ValueError(f"{path}: the file is damaged: it ends before its {width}x{height} values do")
    bottom_up = np.frombuffer(data, "<f4" if header[3] else ">f4", width * height, header.end())
    return np.flipud(bottom_up.reshape(height, width)).astype(np.float32)


def read_npy(path: Path) -> NDArray[Any]:
    """(frames, height, width), mapped and not loaded."""
    try:
        maps = np.lib.format.open_memmap(path, "r").squeeze()
    except (EOFError, ValueError) as error:
        raise ValueError(f"{path}: the file is damaged, or not an array of numbers ({error})") from error
    if maps.ndim not in (2, 3):
        raise ValueError(f"{path}: its shape is {maps.shape}, and not height x width or frames x height x width")
    return maps.reshape(-1, *maps.shape[-2:])


@dataclass(frozen=True)
class Truth:
    """Where one eye's disparity is stored."""

    path: Path
    frame: int | None = None  # of a .npy that holds a sequence
    units: Mapping[int, int] = field(default_factory=dict, compare=False)  # 8-bit levels a pixel, by the map's height

    def read(self) -> Floats:
        """In pixels, with NaN where the file has 0 or no finite value."""
        stored = self._stored()
        known = np.isfinite(stored) & (stored != 0)
        return np.where(known, stored / np.float32(self._unit(stored)), np.nan).astype(np.float32)

    def _stored(self) -> NDArray[Any]:
        suffix = self.path.suffix.lower()
        if suffix == ".pfm":
            return read_pfm(self.path)
        if suffix == ".npy":
            maps = read_npy(self.path)
            if self.frame is None and len(maps) > 1:
                raise ValueError(f"{self.path}: holds {len(maps)} maps where one is expected")
            return np.asarray(maps[self.frame or 0])
        channels = np.atleast_3d(read_image(self.path, cv2.IMREAD_UNCHANGED))[..., :3]
        if (channels != channels[..., :1]).any():
            raise ValueError(f"{self.path}: holds colours, and not disparities")
        return channels[..., 0]

    def _unit(self, stored: NDArray[Any]) -> int:
        if stored.dtype.kind == "f":
            return 1
        if stored.dtype == np.uint16 and self.path.suffix.lower() == ".png":
            return _KITTI_UNIT
        if stored.dtype == np.uint8 and len(stored) in self.units:
            return self.units[len(stored)]
        resized = f" at {len(stored)} rows, which is none of Middlebury's sizes" if self.units else ""
        raise ValueError(
            f"{self.path}: the scale of {stored.dtype} disparity is ambiguous{resized}; "
            f"save it in pixels as floats (.pfm, .npy), or times {_KITTI_UNIT} as a 16-bit .png"
        )
