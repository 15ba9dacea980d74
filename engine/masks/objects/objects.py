"""The host's share of following objects: it steps in when one is picked, dropped, outlined or found by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from engine.backends.runner import Outcome, Runner, Shape
from engine.backends.threads import Helper
from engine.masks.objects.errand import Errand
from engine.masks.objects.follower import Follower, Mask
from engine.masks.objects.requests import Requests
from engine.masks.objects.review import Review, Sighting
from engine.masks.objects.roster import Roster, slots_for
from engine.masks.objects.step import view_in
from engine.masks.objects.target import Target, View
from engine.masks.objects.things import Pick, Thing
from engine.result import Fields
from engine.segment import Advisers

_PERIOD = 5  # frames of a file from one correction to the next
_LIVE_PERIOD = 15  # the least between a live stream's corrections, unless it also looks out for newcomers


@dataclass(frozen=True)
class Course:
    """How a frame's objects are masked: the host has found them `tracked`, or the step follows so many `slots`."""

    tracked: Mask | None = None
    slots: int = 0
    shares_view: bool = False  # the step is to send the left eye back, for the advisers
    newcomers: Sequence[Thing] = ()


class Objects:
    """Those of one engine."""

    def __init__(self, runner: Runner, advisers: Advisers) -> None:
        self.requests, self.advisers, self._runner = Requests(), advisers, runner
        self._helper: Helper | None = None
        self._turn = 0  # whose it is to be outlined, in a live stream
        self.let_go()

    @cached_property
    def follower(self) -> Follower:
        return Follower(self._runner.bundle)

    @property
    def is_advised(self) -> bool:
        """Whether the segmenter or the detector has anything to do."""
        outlined = any(thing.outlined for thing in self.roster.followed) or any(p.outlined for p in self.requests.picks)
        return bool(self.advisers.names) or (outlined and self.advisers.can_outline)

    def let_go(self) -> None:
        """Of all that is being followed. What has been asked for later frames stays."""
        self.roster, self._errands = Roster(self._runner), list[Errand]()
        self._since_review = 0  # frames

    def close(self) -> None:
        """Waits for a live answer that is under way, so that no model runs afterwards, and frees the models."""
        if self._helper:
            self._helper.submit(lambda: None).result()
        self._helper, self.advisers = None, Advisers()
        vars(self).pop("follower", None)

    def warm_up(self, frame: Shape) -> int:
        """Loads what the host will need. Returns the number of slots to prepare for, which is 0 if none is in use."""
        wanted = len(self.requests.picks) + len(self.roster.followed)
        if not (wanted or self.advisers.names):
            return 0
        if self.is_advised:
            self.advisers.load()
        blank = np.zeros(frame, np.float32)
        self.follower.from_point(View(np.zeros((*frame, 3), np.uint8), blank, blank), (0, 0))
        return slots_for(wanted)

    def plan(self, picks: Sequence[Pick], preview: Callable[[], View], live: bool) -> Course:
        """For the next frame, in which `picks` apply. It is previewed only if the host has to see it."""
        self._take_answers()
        self._since_review += 1
        corrects = self.is_advised and bool(self.roster.followed) and not live and self._is_due()
        if picks or corrects or (self.advisers.names and not live):
            return self._step_in(picks, preview(), live, corrects)
        shares_view = live and self.is_advised
        if not (self.roster.followed or shares_view):
            return Course()
        self.roster.write()
        return Course(slots=self.roster.slots, shares_view=shares_view)

    def launched(self, course: Course, outcome: Outcome) -> Callable[[], Fields]:
        """To be told of the step that `course` led to. What it returns is called once that has finished."""
        reports, tracked = self.roster.reports(outcome if course.slots else None), self.requests.tracked
        if course.shares_view:
            for errand in self._errands:
                errand.offer(lambda: view_in(outcome()))
            if not self._errands and (self.advisers.names or self._since_review >= _LIVE_PERIOD):
                things, numbers = self.roster.snapshot(), [thing.number for thing in self.roster.followed]
                self._send(lambda: self._revised(view_in(outcome()), things()), numbers)
        return lambda: {"_objects": reports(), "_tracked": tracked}

    def _is_due(self) -> bool:
        """Whether a file's objects are to be corrected in the next frame."""
        return self._since_review >= _PERIOD or any(thing.is_swift for thing in self.roster.snapshot()())

    def _step_in(self, picks: Sequence[Pick], view: View, live: bool, corrects: bool) -> Course:
        review, before = self._review(view), self.roster.snapshot()()
        sightings = self._sighted(view, before)
        if not live and (corrects or self.advisers.names):
            sightings = review.revise(sightings, [thing.number for thing in before if corrects])
        sightings += [review.pick(pick, with_segmenter=not live) for pick in picks]
        if live and self.advisers.can_outline and (later := [pick for pick in picks if pick.outlined]):
            self._send(lambda: [review.pick(pick, with_segmenter=True)[0] for pick in later], [p.number for p in later])
        things, known = [thing for thing, _ in sightings], {self.requests.tracked, *(t.number for t in before)}
        self.roster.seat([*things, *(thing for thing in before if thing.report.state == "lost")], set())
        self._since_review = 0 if corrects or not before else self._since_review
        mask = reduce(np.bitwise_or, (mask for _, mask in sightings), np.zeros(view.disparity.shape, np.uint8))
        return Course(mask, newcomers=[thing for thing in things if thing.number not in known])

    def _review(self, view: View) -> Review:
        return Review(self.follower, self.advisers, view, self.requests.number)

    def _sighted(self, view: View, things: Sequence[Thing]) -> list[Sighting]:
        found = ((thing, self.follower.follow(view, thing.target)) for thing in things if thing.report.state != "lost")
        return [(replace(thing, target=target), mask) for thing, (target, mask) in found]

    def _revised(self, view: View, things: Sequence[Thing]) -> list[Thing]:
        """`things` have been followed into `view` already. Only one is outlined, so that newcomers soon go."""
        sightings = [
            (thing, self.follower.mask(view, thing.target)) for thing in things if thing.report.state != "lost"
        ]
        due = [thing.number for thing, _ in sightings if thing.outlined]
        self._turn += 1
        revised = self._review(view).revise(sightings, due and [due[self._turn % len(due)]], hurried=True)
        old = {thing.number: thing.target for thing in things}  # the stream's own follower has a newer one of these
        return [replace(t, target=Target.blank()) if t.target is old.get(t.number) else t for t, _ in revised]

    def _send(self, work: Callable[[], Sequence[Thing]], numbers: Sequence[int]) -> None:
        self._helper = self._helper or Helper()
        self._errands.append(Errand(self._helper, self.follower, self.advisers.in_the_background(work), numbers))

    def _take_answers(self) -> None:
        """Where an errand has no target, or has lost it on its way to the present, the stream keeps its own."""
        if self.requests.dropped:
            self.roster.seat(self.roster.snapshot()(), self.requests.dropped)
            self.requests.dropped = set()
        while self._errands and self._errands[0].outcome.done():
            errand, self._since_review = self._errands.pop(0), 0
            answers = {thing.number: thing for thing in errand.outcome.result()}
            found = {number: thing for number, thing in answers.items() if thing.report.state != "lost"}
            if not (found or errand.numbers):
                continue
            now = self.roster.snapshot()()
            things = [replace(answers.get(t.number, t), target=found.get(t.number, t).target) for t in now]
            things += [thing for number, thing in found.items() if number not in errand.numbers]
            self.roster.seat(things, {t.number for t in things if t.name and t.number in errand.numbers} - {*answers})
