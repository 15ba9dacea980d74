"""The engine's settings, checked, and what follows from them."""

import math
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

from calibration import Rectification, Rig
from engine.errors import InputError
from engine.input.alignment import Alignment
from engine.input.checks import PIXEL_FORMATS
from export.format import bundle
from export.format.catalogue import QUALITIES
from export.format.vocabulary import NEAREST_SHARE

CHOICES = {
    "quality": ("auto", *QUALITIES),
    "pixel_format": tuple(PIXEL_FORMATS),
    "geometry": ("rectified", "camera"),
    "precision": bundle.CHOICES,
}
_RANGE_SHARE = 0.2  # of the width
_HAND_METRES = 0.3


def _ascending(*values: object) -> bool:
    numbers = [float(value) for value in values if isinstance(value, Real)]
    return len(numbers) == len(values) and all(low < high for low, high in pairwise(numbers))


@dataclass(frozen=True)
class Options:
    """See `StereoEngine`."""

    quality: str = "auto"
    rig: Rig | None = None
    min_disparity: float = 0
    max_disparity: float | None = None
    remove_nearer_than: float | None = None
    pixel_format: str = "bgr"
    geometry: str = "rectified"
    check_frames: bool = True
    trust_eye_order: bool = False
    precision: str = "auto"
    shadows: bool = False

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in allowed:
                hint = "; grey frames need no option" if name == "pixel_format" else ""
                raise InputError(f"{name} must be one of {', '.join(allowed)}, not {getattr(self, name)!r}{hint}")
        if self.rig is not None and not isinstance(self.rig, Rig):
            raise InputError(f"rig must be a calibration.Rig, such as Rig.load(path), not {self.rig!r}")
        low, high = self.min_disparity, math.inf if self.max_disparity is None else self.max_disparity
        if not _ascending(-math.inf, low, high):
            raise InputError(f"max_disparity must be a number above min_disparity, not {high!r} and {low!r}")
        if self.remove_nearer_than is not None:
            if not _ascending(0, self.remove_nearer_than, math.inf):
                raise InputError(f"remove_nearer_than must be metres above zero, not {self.remove_nearer_than!r}")
            if self.rig is None:
                raise InputError("remove_nearer_than is in metres, which need a calibration (--calibration, or rig=)")

    def quality_on(self, gpu: bool) -> str:
        return self.quality if self.quality != "auto" else "best" if gpu else "fast"

    @property
    def sees_near(self) -> bool:
        """Whether to look beyond the range. A caller who sets one knows the scene, but the key must miss nothing."""
        return self.max_disparity is None or self.remove_nearer_than is not None

    def key_disparity(self, rig: Rectification | None) -> float | None:
        return rig.disparity_at(self.remove_nearer_than) if rig and self.remove_nearer_than else None

    def expected_alignment(self, width: int, rig: Rectification | None) -> Alignment:
        """What holds until the frames have been checked."""
        high = self.max_disparity
        if high is None:
            high = max(self.min_disparity, 0) + _RANGE_SHARE * width
            if rig:
                nearest = min(_HAND_METRES, (self.remove_nearer_than or math.inf) / 2)
                high = max(high, min(rig.disparity_at(nearest), NEAREST_SHARE * width))
        if (key := self.key_disparity(rig)) is not None and key >= min(high, width):
            raise InputError(
                f"remove_nearer_than={self.remove_nearer_than} is a disparity of {key:.0f} px, "
                f"and the search ends at {min(high, width):.0f}; raise it or max_disparity"
            )
        low = min(max(self.min_disparity, -width), width - 1)
        return Alignment(
            low,
            max(min(high, width), low + 1),
            self.max_disparity is None and key is None,
            low_is_free=self.min_disparity == 0,
            swapped=bool(rig and rig.swapped),
        )
