"""The calibrated stereo rig."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calibration import formats
from calibration.camera import Camera
from calibration.errors import logger
from calibration.formats import native, ros
from calibration.geometry import Size, rigid
from calibration.lens import Model
from calibration.pair import CameraPair
from calibration.rectification import Rectification
from calibration.resolution import pair_for_size
from calibration.units import infer_unit, metres


@dataclass(frozen=True, eq=False)
class Rig:
    """Two calibrated cameras. Frames come in the calibration's order: its first camera's, then its second's."""

    pairs: tuple[CameraPair, ...]
    """One for each calibrated resolution, in metres."""

    @classmethod
    def load(cls, *paths: str | PathLike[str], unit: str | None = None) -> Rig:
        """Read a calibration in any known format, from one file or from the files that it is split over.

        `unit` is that of the file's lengths: "m", "cm", "mm", "in", or a length such as "25mm" for a calibration
        made in board squares. Without it the format's own is used, or else the one that the baseline allows.
        """
        pairs, format_unit = formats.read([Path(path) for path in paths])
        if unit and format_unit and metres(unit) != metres(format_unit):
            logger.warning(f"This calibration format is in {format_unit}, but it is read in {unit} as asked.")
        return cls.from_pairs(pairs, unit or format_unit)

    @classmethod
    def from_arrays(
        cls,
        left_matrix: ArrayLike,
        left_distortion: ArrayLike | None,
        right_matrix: ArrayLike,
        right_distortion: ArrayLike | None,
        rotation: ArrayLike,
        translation: ArrayLike,
        *,
        size: Size | None = None,
        model: Model = "pinhole",
        unit: str | None = None,
    ) -> Rig:
        """Take the results of `cv2.stereoCalibrate`, in its order: `right = rotation @ left + translation`.

        `size` is the (width, height) that was calibrated, and `unit` is the translation's, as in `load`.
        """
        first, second = (
            Camera(
                np.asarray(matrix), np.asarray(() if distortion is None else distortion), model, size and _whole(size)
            )
            for matrix, distortion in [(left_matrix, left_distortion), (right_matrix, right_distortion)]
        )
        return cls.from_pairs([CameraPair(first, second, rigid(rotation, translation))], unit)

    @classmethod
    def from_camera_info(cls, left: Any, right: Any, *, rectified: bool = False) -> Rig:
        """Take a stereo camera's two ROS `CameraInfo` messages, for its raw pictures or its `rectified` ones."""
        return cls.from_pairs(*ros.read_messages(left, right, rectified))

    @classmethod
    def from_pairs(cls, pairs: Sequence[CameraPair], unit: str | None) -> Rig:
        """Take one pair for each resolution, with translations in `unit`, as in `load`."""
        scale = metres(unit or infer_unit(pairs[0].baseline))
        rig = cls(tuple(pair.in_metres(scale) for pair in pairs))
        if rig.swapped:
            logger.warning(
                "The rig is reversed: its first camera is on the right. "
                "Give frames in the calibration's order, and they are swapped into left and right."
            )
        return rig

    @property
    def baseline(self) -> float:
        """The distance between the cameras in metres; always positive."""
        return self.pairs[0].baseline

    @property
    def swapped(self) -> bool:
        """Whether the first camera is the right eye."""
        return self.pairs[0].swapped

    @property
    def sizes(self) -> tuple[Size, ...]:
        """The calibrated (width, height)s; empty when the calibration states none."""
        return tuple(pair.first.size for pair in self.pairs if pair.first.size)

    def rectification(self, size: Size) -> Rectification:
        """The rig for frames of (width, height), which must have the aspect ratio of a calibrated size."""
        size = _whole(size)
        return Rectification.of(pair_for_size(self.pairs, size), size)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the rig in stereofill's own format. An earlier file is replaced only by a complete one."""
        native.write(self.pairs, Path(path))


def _whole(size: Size) -> Size:
    width, height = size
    return int(width), int(height)
