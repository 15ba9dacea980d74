"""When a topic's pictures were taken, and what they are called."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from engine.sources.media import NANOSECONDS

TIMED = 9  # messages, from which a topic's clock and rate are taken


class Stamped(NamedTuple):
    stamp: int  # nanoseconds
    name: str  # the stamp, counted on where an earlier message has the same
    message: Any


def stamped(messages: Iterator[tuple[int, Any]]) -> Iterator[Stamped]:
    """`messages` come with their times of recording."""
    taken = set[int]()
    for stamp, message in _on_one_clock(messages):
        number = stamp
        while number in taken:
            number += 1
        taken.add(number)
        yield Stamped(stamp, str(number), message)


def _on_one_clock(messages: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """The headers' clock, or the recorder's if that one stands still. They may be years apart, as in a simulation."""
    first = list(islice(messages, TIMED))
    stamps, everything = [_header_stamp(message) for _, message in first], chain(first, messages)
    if not any(stamps) or (len(stamps) == TIMED and len(set(stamps)) == 1):
        yield from everything
        return
    earliest = next(index for index, stamp in enumerate(stamps) if stamp)
    offset, starts_at_zero = stamps[earliest] - first[earliest][0], stamps[earliest] < NANOSECONDS
    for index, (recorded, message) in enumerate(everything):
        if (stamp := _header_stamp(message)) or (index < earliest and starts_at_zero):
            offset = stamp - recorded
        yield max(recorded + offset, 0), message  # one that lacks a stamp keeps its distance from one that has it


def _header_stamp(message: Any) -> int:
    return int(message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec)
