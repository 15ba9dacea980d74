"""What the user has asked to be removed, and what is reported of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from engine.frame import Box
from engine.masks.objects.target import Target
from export.format import track as at

_SWIFT = 0.1  # of its window, in a frame


@dataclass(frozen=True)
class FollowedObject:
    """One of `StereoResult.objects`."""

    state: Literal["tracking", "hidden", "lost"]
    box: Box | None
    """(x, y, width, height) on the rectified left view, with what is hidden of it. None once it is lost."""
    name: str | None = None
    """What the detector calls it, if it was found by name."""

    @classmethod
    def of(cls, track: NDArray[np.float32], name: str | None = None) -> "FollowedObject":
        if not track[at.LIFE].any():
            return cls("lost", None, name)
        left, top, right, bottom = track[at.BOX].tolist()
        return cls("tracking" if track[at.SEEN].any() else "hidden", (left, top, right - left, bottom - top), name)


@dataclass(frozen=True)
class Pick:
    """A box on the left view, or a point if it has no size. It waits for its `frame` and its `time`."""

    number: int
    box: Box
    outlined: bool  # whether a segmenter, if there is one, is to outline it
    frame: int = 0
    time: float = 0


@dataclass(frozen=True)
class Thing:
    """An object that is being followed."""

    number: int
    target: Target
    outlined: bool
    name: str | None = None
    unconfirmed: int = 0  # how many times in a row the detector has not found it

    @property
    def report(self) -> FollowedObject:
        return FollowedObject.of(self.target.track, self.name)

    @property
    def is_swift(self) -> bool:
        """Whether it moves or grows so fast that an outline is out of date after one frame."""
        track = self.target.track
        shift, zoom = np.abs(track[at.MOTION][:2]) / (track[at.WINDOW][2:] + 1), abs(track[at.MOTION][2])
        return self.outlined and bool(track[at.SEEN].any()) and max(*shift, zoom) > _SWIFT
