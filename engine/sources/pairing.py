"""Joins a left and a right source into one."""

import logging
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from engine.errors import InputError
from engine.sources.media import BEGINNING, Media, Picture, Start

log = logging.getLogger("stereofill")

_SAME_MOMENT = 0.55  # of a frame period: just over half, so that eyes exactly out of phase still pair


def pair_by_time(left: Iterator[Picture], right: Iterator[Picture]) -> Iterator[Picture]:
    """The moments that both eyes have, with the left eye's index and time. It never reads ahead."""
    first, second = next(left, None), next(right, None)
    while first and second:
        if abs(first.time - second.time) <= _SAME_MOMENT * min(first.period, second.period):
            headers, deep = first.headers + second.headers, first.deep + second.deep
            yield replace(first, views=(first.views[0], second.views[0]), headers=headers, deep=deep)
            first, second = next(left, None), next(right, None)
        elif first.time < second.time:
            first = next(left, None)
        else:
            second = next(right, None)


def pair_files(left: Media, right: Media, start: Start = BEGINNING) -> Iterator[Picture]:
    """Pairs clips by timestamp and folders by order, from the left one's `start`, and reports what has no partner."""
    if bool(left.stills) != bool(right.stills):
        raise InputError(f"{left.path} and {right.path} cannot be paired: give two clips, two folders or two stills")
    if len(left.stills) != len(right.stills):
        _check_only_the_end_differs(left, right)
    counts = {left: 0, right: 0}

    def counted(media: Media, start: Start) -> Iterator[Picture]:
        for picture in media.read(start):
            if len(picture.views) > 1:
                raise InputError(f"{media.path} holds both eyes: give it alone")
            counts[media] += 1
            yield picture

    partner = Start(time=start.time - _SAME_MOMENT / right.tags.rate)
    eyes, pairs = (counted(left, start), counted(right, partner)), 0
    for pair in pair_by_time(*eyes):
        pairs += 1
        yield pair
    if not pairs:
        raise InputError(f"{left.path} and {right.path} have no timestamps in common, so they cannot be paired")
    if counts[left] != pairs or counts[right] != pairs:
        deque(chain(*eyes), maxlen=0)  # count the rest
        message = "The eyes differ in length or timing: %d frames on the left, %d on the right, %d paired"
        log.warning(message, counts[left], counts[right], pairs)


def _check_only_the_end_differs(left: Media, right: Media) -> None:
    """A picture that is missing from the middle of a folder would put every later pair out of step."""
    for names in zip(left.stills, right.stills, strict=False):
        first, second = (re.findall(r"\d+", name.stem)[-1:] for name in names)
        if first != second:
            raise InputError(
                f"the folders differ in length ({len(left.stills)} and {len(right.stills)} pictures), "
                f"and {names[0]} would be paired with {names[1]}: remove the pictures that have no partner"
            )
