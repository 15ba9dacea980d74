"""Frames that know where they came from, and the way back to them from their results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

from engine.frame import StereoFrame
from engine.result import StereoResult
from engine.sources.layout import Image
from engine.sources.media import Header

_MOST_WAITING = 256  # more than an offline run holds back; a live one that stalls needs only the newest
_NO_PICTURES: dict[str, Any] = dict.fromkeys(("left", "right", "mask", "right_mask"))


@dataclass(frozen=True, eq=False)
class SourceFrame(StereoFrame):
    name: str | None = None  # a folder's frame has its file's, and a bag's its stamp
    headers: tuple[Header, ...] = ()  # of the left and right message, in a bag
    deep: Callable[[], tuple[Image, Image]] | None = None  # both eyes in 10-bit YUV, where the video has that

    @property
    def size(self) -> tuple[int, int]:
        """An eye's width and height."""
        return self.left.shape[1], self.left.shape[0]


class Inputs:
    """Holds each frame for as long as its result is held; without its `pictures`, unless those are wanted."""

    def __init__(self, pictures: bool) -> None:
        self._pictures = pictures
        self._waiting: deque[SourceFrame] = deque(maxlen=_MOST_WAITING)
        self._latest: SourceFrame
        self._done: WeakKeyDictionary[StereoResult, SourceFrame] = WeakKeyDictionary()

    def noting(self, frames: Iterable[SourceFrame]) -> Iterator[SourceFrame]:
        for frame in frames:
            self._waiting.append(frame if self._pictures else replace(frame, **_NO_PICTURES))
            yield frame

    def of(self, result: StereoResult) -> SourceFrame:
        """Each result is first asked for in its turn, and after that from any thread."""
        if result not in self._done:
            while self._waiting:  # otherwise a still is being processed again
                self._latest = self._waiting.popleft()
                if self._latest.timestamp == result.timestamp:  # a live stream has dropped the others
                    break
            self._done[result] = self._latest
        return self._done[result]
