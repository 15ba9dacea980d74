"""A review of a live stream's frame, made on another thread, and brought forward to the present."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock

from engine.backends.threads import Helper
from engine.masks.objects.follower import Follower
from engine.masks.objects.target import View
from engine.masks.objects.things import Thing

_MOST_VIEWS = 16  # that are held; beyond that every other one goes
_STEPS = 48, 16, 8  # of the follower, in each round of catching up, during which more frames arrive


class Errand:
    """`work` says what has become of the objects with these `numbers`, and may add others."""

    def __init__(
        self, helper: Helper, follower: Follower, work: Callable[[], Sequence[Thing]], numbers: Sequence[int]
    ) -> None:
        self.numbers, self._follower, self._lock = numbers, follower, Lock()
        self._views: list[Callable[[], View]] = []
        self._step, self._count = 1, 0  # one view in so many is held, and so many were offered
        # The job is let go before it counts as done. A model that is freed while the program ends would abort it.
        jobs = [lambda: self._catch_up(work())]
        self.outcome = helper.submit(lambda: jobs.pop()())

    def offer(self, view: Callable[[], View]) -> None:
        """Each later frame's view, which is fetched only if it is needed."""
        with self._lock:
            self._count += 1
            if self._count % self._step == 0:
                self._views.append(view)
            if len(self._views) == _MOST_VIEWS:
                self._views, self._step = self._views[1::2], 2 * self._step

    def _catch_up(self, things: Sequence[Thing]) -> Sequence[Thing]:
        """With many objects it passes frames over, or it would never arrive."""
        for allowed in _STEPS:
            with self._lock:
                views, self._views, self._step = self._views, [], 1
            count = sum(thing.report.state != "lost" for thing in things)
            stride = max(math.ceil(count * len(views) / allowed), 1)
            for fetch in views[::-stride][::-1] if count else ():
                view = fetch()
                things = [self._followed(view, thing) for thing in things]
        return things

    def _followed(self, view: View, thing: Thing) -> Thing:
        if thing.report.state == "lost":
            return thing
        return replace(thing, target=self._follower.follow(view, thing.target).target)
