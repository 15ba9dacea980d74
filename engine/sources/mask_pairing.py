"""Finds each frame's mask in a set of named ones. A segmenter may skip the frames in which it finds nothing."""

import logging
import re
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

from engine.errors import InputError
from engine.sources.media import Media
from engine.sources.stretch import Excerpt
from engine.sources.timeline import Timeline

log = logging.getLogger("stereofill")

Choice = Callable[[int, float], list[int]]
"""From a frame's index and time to the places of its masks in the set: none where the set skips the frame."""


def in_order(path: Path, count: int) -> Choice:
    return _choice(path, range(count), lambda index, _: [index], may_skip=False)


def pair_by_name(path: Path, names: Sequence[str], frames: Media, excerpt: Excerpt | None) -> Choice:
    """Pairs by the frames' own names or numbers if they have any in common, and otherwise by position in the clip."""
    stems = frames.names() if frames.names else []
    numbers, frame_numbers = _numbers(names), _numbers(stems)
    if _nested(names, stems):
        return _by_key(path, names, stems)
    if _nested(numbers, frame_numbers):
        return _by_key(path, numbers, frame_numbers)
    if excerpt and _count_through(numbers, indices := excerpt.indices(frames.times())):
        return _choice(path, indices, lambda index, _: [index], may_skip=False)

    timeline = Timeline(frames)
    span = numbers[-1] - numbers[0] + 1 if numbers else 0
    if not numbers or (len(names) == len(timeline) and span > timeline.length(span)):  # such as timestamps
        if len(names) not in (1, timeline.length(len(names))):
            raise _unpaired(path, len(names), len(timeline))
        numbers, span = list(range(len(names))), len(names)
    origins = _origins(numbers, timeline.length(span))
    if not origins or (origins[0] > 1 and span != len(timeline) and set(numbers) & set(frame_numbers)):
        raise _unpaired(path, len(names), len(timeline))
    if len(origins) > 1:
        log.warning("%s does not show if it counts frames from 0 or 1, so each frame gets the masks of both", path)

    def keys(index: int, time: float) -> list[Hashable]:
        return [timeline.position(index, time, numbers[-1] - origins[0] + 1) + origin for origin in origins]

    return _choice(path, numbers, keys, may_skip=span > len(numbers) or numbers[0] > origins[-1])


def _count_through(numbers: list[int], indices: range) -> bool:
    """Whether there is a number for each of these frames, counted within their stretch or the recording."""
    origins = 0, 1, indices.start, indices.start + 1
    return any(numbers == list(range(origin, origin + len(indices))) for origin in origins)


def _origins(numbers: list[int], frames: int) -> list[int]:
    """The numbers that the first frame may have."""
    first, last = numbers[0], numbers[-1]
    if fitting := [origin for origin in (0, 1) if origin <= first and last - origin < frames]:
        gapless_from_1 = first == 1 and last == len(numbers) and last != frames - 1  # it only stops early
        return [1] if gapless_from_1 else fitting
    return [first] if first <= 1 or last - first + 1 in (frames, len(numbers)) else []


def _by_key(path: Path, masks: Sequence[Hashable], frames: Sequence[Hashable]) -> Choice:
    stops_early = set(masks) == set(frames[: len(masks)])
    return _choice(path, masks, lambda index, _: [frames[index]], may_skip=not stops_early)


def _choice(
    path: Path, masks: Sequence[Hashable], keys: Callable[[int, float], list[Hashable]], may_skip: bool
) -> Choice:
    """A set that skips no frame and then stops was cut short, and says nothing of the frames that follow."""
    places = {key: place for place, key in enumerate(masks)}

    def choose(index: int, time: float) -> list[int]:
        chosen = [places[key] for key in keys(index, time) if key in places]
        if not chosen and not may_skip:
            raise InputError(
                f"{path}: too few masks: there is none for frame {index + 1}. "
                "If the object is gone by then, add an empty mask for the last frame"
            )
        return chosen

    return choose


def _numbers(names: Sequence[str]) -> list[int]:
    """The frame number in each name: the one run of digits that varies. Nothing if there is no such run."""
    runs = [tuple(map(int, re.findall(r"\d+", name))) for name in names]
    if len(set(map(len, runs))) != 1 or len(set(runs)) < len(runs):
        return []
    varying = [column for column in zip(*runs, strict=True) if len(set(column)) > 1] or [runs[0][-1:]]
    return list(varying[0]) if len(varying) == 1 and list(varying[0]) == sorted(varying[0]) else []


def _nested(first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    """Whether both have keys, none twice, and one has all of the other's."""
    small, large = sorted((set(first), set(second)), key=len)
    return bool(small) and small <= large and len(small) + len(large) == len(first) + len(second)


def _unpaired(path: Path, masks: int, frames: int) -> InputError:
    return InputError(
        f"{path}: cannot tell which of {frames} frames its {masks} masks belong to: "
        "give each frame one mask at most, with the frame's name or its number from 0"
    )
