"""What goes: the caller's masks, a tracked box and the distance key, united and in both eyes."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from engine.backends.runner import Buffer, Job, Runner
from engine.crops import Shape
from engine.errors import InputError
from engine.matching import Search
from engine.resizer import Maps
from engine.thumbnails import Thumbnails
from engine.tracking import BoxTracker

Box = tuple[float, float, float, float]


class Selected(NamedTuple):
    masks: Buffer  # both eyes' objects
    reach: Buffer  # what is painted over: those, and the rim of a keyed one where its outline is in doubt


def _united(job: Job, masks: list[Buffer]) -> Buffer:
    return reduce(lambda some, others: job.run("unite", masks=some, others=others)["united"], masks)


class Selection:
    def __init__(
        self, runner: Runner, frame: Shape, search: Search, thumbnails: Thumbnails, key_disparity: float | None
    ) -> None:
        self._frame, self._scale = frame, np.divide(thumbnails.shape, frame)[::-1]
        self._search, self._thumbnails = search, thumbnails
        self._threshold = None if key_disparity is None else runner.constant(np.array([key_disparity], np.float32))
        self.blank = np.zeros(frame, np.uint8)
        self.tracker: BoxTracker | None = None
        self._keyed: Buffer | None = None

    @property
    def is_automatic(self) -> bool:
        """Whether something may go from a frame that has no mask."""
        return self._threshold is not None or self.tracker is not None

    def reset(self) -> None:
        self.tracker = self._keyed = None

    def track(self, box: Box) -> None:
        corners = np.cumsum(np.reshape(box, (2, 2)), axis=0).clip(0, self._frame[::-1]) * self._scale
        (left, top), (right, bottom) = np.floor(corners[0]).astype(int), np.ceil(corners[1]).astype(int)
        if (corners[0] >= corners[1]).any():
            raise InputError(f"the box {box} lies outside the {self._frame[1]}x{self._frame[0]} frame")
        self.tracker = BoxTracker((int(left), int(top), int(right - left), int(bottom - top)))

    def select(
        self, job: Job, given: Buffer | None, missing: Sequence[bool], maps: Maps, thumbnail: Buffer
    ) -> Selected:
        """`given` is blank for the eyes that are `missing`."""
        found = []
        if given is not None:
            stage = "carry_right" if missing[1] else "carry_left"
            found.append(self._carry(job, stage, given, maps) if any(missing) else given)
        small = self.tracker.update(*self._thumbnails.read_with_depth(job, thumbnail, maps)) if self.tracker else None
        if small is not None:
            tracked = cv2.resize(small.astype(np.uint8) * 255, self._frame[::-1]) > 0
            found.append(self._carry(job, "carry_right", job.stack([tracked, self.blank]), maps))
        if self._threshold is None:
            masks = _united(job, found) if found else job.stack([self.blank] * 2)
            return Selected(masks, masks)
        before = job.stack([self.blank] * 2) if self._keyed is None else self._keyed
        key = job.run("key", masks=before, **maps, threshold=self._threshold)
        self._keyed = key["keyed"]
        return Selected(_united(job, [*found, self._keyed]), _united(job, [*found, key["reach"]]))

    def _carry(self, job: Job, stage: str, masks: Buffer, maps: Maps) -> Buffer:
        matched = self._search.resizer.maps(job, maps) if self._search.resizer else maps
        return job.run(stage, masks=masks, **matched, levels=self._search.levels)["carried"]
