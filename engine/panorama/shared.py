"""One stream, read by several threads that are at different places in it."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Place(Generic[Item]):
    """Before an item of `source`. An item is kept only while a place before it is held.

    `itertools.tee` is not safe among threads, and frees its items only in dozens.
    """

    def __init__(self, source: Iterator[Item]) -> None:
        self._source, self._lock = source, threading.Lock()
        self._next: tuple[Item, Place[Item]] | Exception | None = None

    def step(self) -> tuple[Item, "Place[Item]"] | None:
        """The item and the place after it, or None at the end. If the source failed here, that is raised."""
        with self._lock:
            if self._next is None:
                try:
                    self._next = next(self._source), Place(self._source)
                except Exception as ending:
                    self._next = ending
        if isinstance(self._next, StopIteration):
            return None
        if isinstance(self._next, Exception):
            raise self._next
        return self._next


def items_from(place: Place[Item]) -> Iterator[Item]:
    while step := place.step():
        item, place = step
        yield item
