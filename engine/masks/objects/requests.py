"""What the caller has asked for since the last frame, and for later ones."""

import math
from collections.abc import Sequence
from itertools import count
from numbers import Integral, Real

import numpy as np

from engine.errors import InputError
from engine.frame import Box
from engine.input.checks import check_box
from engine.masks.objects.things import Pick

_ROUNDING_S = 1e-4


def _as_box(box: Sequence[float] | None, point: Sequence[float] | None) -> Box:
    if (box is None) == (point is None):
        raise InputError("give either a box, (x, y, width, height), or a point, (x, y)")
    if box is not None:
        return check_box(box)
    try:
        x, y, *_ = check_box([*point, 1, 1])  # type: ignore[misc]
    except (InputError, TypeError):
        raise InputError(f"a point is (x, y), not {point!r}") from None
    return x, y, 0, 0


class Requests:
    def __init__(self) -> None:
        self.number = count(1).__next__  # for a new object, from any thread
        self.clear()

    def clear(self) -> None:
        self.picks: list[Pick] = []
        self.dropped: set[int] = set()
        self.tracked: int | None = None  # the number of `track`'s object
        self._start: float | None = None  # the first frame's timestamp

    def add(
        self, box: Sequence[float] | None, point: Sequence[float] | None, outlined: bool, frame: int, time: float
    ) -> int:
        if not isinstance(frame, Integral) or frame < 0:
            raise InputError(f"frame is a result's index, from 0, not {frame!r}")
        if not isinstance(time, Real) or not 0 <= time < math.inf:
            raise InputError(f"time is in seconds from the first frame, not {time!r}")
        prompt = _as_box(box, point)
        self.picks.append(Pick(self.number(), prompt, outlined, int(frame), float(time)))
        return self.picks[-1].number

    def drop(self, number: int) -> None:
        self.picks = [pick for pick in self.picks if pick.number != number]
        self.dropped.add(number)

    def track(self, box: Sequence[float] | None, outlined: bool) -> None:
        number = None if box is None else self.add(box, None, outlined, 0, 0)
        if self.tracked is not None:
            self.drop(self.tracked)
        self.tracked = number

    def due(self, index: int, timestamp: float | None, size: tuple[int, int]) -> list[Pick]:
        """Those for this frame, whose `size` is (width, height). One that cannot be met is an error, once."""
        self._start = timestamp if self._start is None else self._start
        time = 0 if timestamp is None or self._start is None else timestamp - self._start + _ROUNDING_S
        for pick in self.picks:
            if fault := _fault(pick, size, timestamp):
                self.drop(pick.number)
                raise InputError(fault)
        return [pick for pick in self.picks if pick.frame <= index and pick.time <= time]

    def met(self, picks: Sequence[Pick]) -> None:
        """Until then they stay due, so that a frame that fails loses none of them."""
        self.picks = [pick for pick in self.picks if pick not in picks]


def _fault(pick: Pick, size: tuple[int, int], timestamp: float | None) -> str | None:
    if pick.time and timestamp is None:
        return f"an object was picked at {pick.time:g} s, but the frames have no timestamps; name a frame instead"
    (low, high), is_box = np.cumsum(np.reshape(pick.box, (2, 2)), axis=0), pick.box[2] > 0
    if (low < size).all() and (high > 0 if is_box else high >= 0).all():
        return None
    what = f"box {pick.box}" if is_box else f"point {pick.box[:2]}"
    return f"the {what} lies outside the {size[0]}x{size[1]} frame"
