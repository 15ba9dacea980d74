"""The part of a recording that is asked for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from engine.errors import InputError
from engine.sources.media import Media, Picture, Start

_MOMENT = re.compile(r"([1-9]\d*)|(\d+(?:\.\d+)?)s")
_ROUNDING_S = 1e-4


class Moment(NamedTuple):
    """A frame, counted from 1, or else a time from the recording's first frame."""

    frame: int | None = None
    seconds: float | None = None

    def __str__(self) -> str:
        return f"frame {self.frame}" if self.frame else f"{self.seconds:g} s"

    @classmethod
    def parse(cls, text: str) -> "Moment | None":
        """From `25` or `1.5s`."""
        if not (moment := _MOMENT.fullmatch(text)):
            return None
        return cls(frame=int(moment[1])) if moment[1] else cls(seconds=float(moment[2]))


@dataclass(frozen=True)
class Stretch:
    """From `start` to `end`. An end's frame is the last one, and its time is where the last one stops showing."""

    start: Moment | None = None
    end: Moment | None = None

    def in_recording(self, media: Media) -> "Excerpt":
        origin = next(media.read()).time
        (first, since), (last, until) = self.start or Moment(), self.end or Moment()
        start = Start((first or 1) - 1, origin + (since or 0) - _ROUNDING_S)
        stop, stop_time = last or inf, inf if until is None else origin + until - _ROUNDING_S
        if not (picture := next(media.read(start), None)):
            raise InputError(f"{media.path} ends before {self.start}, so there is nothing from there on")
        if picture.index >= stop or picture.time >= stop_time:
            raise InputError(f"{media.path} has no frame from {self.start or 'its start'} to {self.end}")
        return Excerpt(Start(picture.index, picture.time), picture.time - origin, stop, stop_time)


@dataclass(frozen=True)
class Excerpt:
    """A stretch of one recording."""

    start: Start  # its first frame
    elapsed: float  # seconds before that
    stop: float  # the first index that is beyond it, and the first such time; either may be infinite
    stop_time: float

    def cut(self, pictures: Iterator[Picture]) -> Iterator[Picture]:
        """Of `pictures` that begin at its start."""
        for picture in pictures:
            if picture.index >= self.stop or picture.time >= self.stop_time:
                return
            yield picture
            if picture.index + 1 >= self.stop:  # reading on might meet damage that is none of its business
                return

    def indices(self, times: Sequence[float]) -> range:
        """Its frames, among those with these `times`."""
        return range(self.start.first, int(min(self.stop, sum(time < self.stop_time for time in times))))

    def length(self, media: Media) -> int | None:
        """Good only for showing progress."""
        by_time = (self.stop_time - self.start.time) * media.tags.rate + 1
        length = min(min(self.stop, media.length or inf) - self.start.first, by_time)
        return None if length == inf else int(length)
