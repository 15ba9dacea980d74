"""A review of a live stream's frame, made on another thread, and brought forward to the present."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock

from engine.backends.threads import Helper
from engine.masks.objects.follower import Follower
from engine.masks.objects.target import View
from engine.masks.objects.things import Thing

_MOST_VIEWS = 16  # that are held; beyond that every other one goes
_ROUNDS = 4  # of catching up, in each of which more frames arrive


class Errand:
    """`work` says what has become of the objects with these `numbers`, and may add others."""

    def __init__(
        self, helper: Helper, follower: Follower, work: Callable[[], Sequence[Thing]], numbers: Sequence[int]
    ) -> None:
        self.numbers, self._follower, self._lock = numbers, follower, Lock()
        self._views: list[Callable[[], View]] = []
        self._step, self._count = 1, 0  # one view in so many is held, and so many were offered
        self.outcome = helper.submit(lambda: self._catch_up(work()))

    def offer(self, view: Callable[[], View]) -> None:
        """Each later frame's view, which is fetched only if it is needed."""
        with self._lock:
            self._count += 1
            if self._count % self._step == 0:
                self._views.append(view)
            if len(self._views) == _MOST_VIEWS:
                self._views, self._step = self._views[1::2], 2 * self._step

    def _catch_up(self, things: Sequence[Thing]) -> Sequence[Thing]:
        for _ in range(_ROUNDS):
            with self._lock:
                views, self._views, self._step = self._views, [], 1
            for view in (fetch() for fetch in views if things):
                things = [replace(thing, target=self._follower.follow(view, thing.target).target) for thing in things]
        return things
