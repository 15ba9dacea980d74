"""Which object is in which slot of the state, and what the last frame said of each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from engine.backends.runner import Outcome, Runner
from engine.masks.objects.step import target_in
from engine.masks.objects.target import Target
from engine.masks.objects.things import FollowedObject, Thing

Reports = Callable[[], dict[int, FollowedObject]]


def slots_for(objects: int) -> int:
    """A power of two, so that few steps are ever built."""
    return 1 << max(objects - 1, 0).bit_length()


class Roster:
    """The targets live in the runner's state. The host reads them back only when it has to change them."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._things: list[Thing] = []  # by slot; their targets are out of date if there is a `_latest`
        self._latest: Outcome | None = None
        self._lost: dict[int, FollowedObject] = {}  # as far as is known without waiting for the device
        self._is_written = False

    @property
    def slots(self) -> int:
        return slots_for(len(self._things))

    @property
    def followed(self) -> list[Thing]:
        """Those that are not known to be lost, whose targets may be out of date."""
        return [thing for thing in self._things if thing.number not in self._lost]

    def snapshot(self) -> Callable[[], list[Thing]]:
        """The objects after the latest frame. What this returns waits for that frame, and suits any thread."""
        things, latest = self._things, self._latest
        return lambda: [replace(t, target=target_in(latest(), i)) for i, t in enumerate(things)] if latest else things

    def seat(self, things: Sequence[Thing], dropped: set[int]) -> None:
        """In place of all. What was picked and is lost gets no slot, but is reported until it is `dropped`."""
        lost = self._lost | {thing.number: thing.report for thing in things if thing.report.state == "lost"}
        self._things = [thing for thing in things if thing.number not in lost and thing.number not in dropped]
        self._lost = {number: report for number, report in lost.items() if not report.name and number not in dropped}
        self._latest, self._is_written = None, False

    def forget_state(self) -> None:
        """For when the runner's has been wiped."""
        self._is_written = False

    def write(self) -> None:
        """Before a step that follows."""
        if not self._is_written:
            targets = [thing.target for thing in self.snapshot()()] + [Target.blank()] * self.slots
            for slot in range(self.slots):
                self._runner.write(**targets[slot].in_slot(slot))
            self._is_written = True

    def reports(self, followed: Outcome | None) -> Callable[[], Reports]:
        """For the frame that has just begun, and has this outcome if its step `followed` the objects."""
        things, lost, self._latest = self._things, dict(self._lost), followed or self._latest
        known = {thing.number: thing.report for thing in things}

        def finished() -> Reports:
            tracks = [followed()[f"object{slot}_track"] for slot in range(len(things))] if followed else []

            @cache
            def read() -> dict[int, FollowedObject]:
                now = {t.number: FollowedObject.of(np.asarray(a), t.name) for t, a in zip(things, tracks, strict=False)}
                return dict(sorted((known | now | lost).items()))

            if not all(isinstance(track, np.ndarray) for track in tracks):
                return read  # which waits for the device
            if things is self._things:
                self._lost |= {number: report for number, report in read().items() if report.state == "lost"}
            return read().copy  # unlike a closure, this lets a result be pickled

        return finished
