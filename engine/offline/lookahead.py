"""Holding frames back until those after them have been seen."""

from collections import deque
from collections.abc import Callable
from itertools import islice

import numpy as np

from engine.backends.runner import Runner
from engine.masks.objects.follower import Follower, turned
from engine.masks.objects.step import view_in
from engine.masks.objects.target import Target
from engine.offline.bridging import MAX_GAP, bridge
from engine.offline.held import Held
from engine.offline.painter import Painter
from engine.offline.steps import OfflineSteps
from engine.pipeline import Pipeline, Turn, step_for
from engine.result import Fields

MOST_FRAMES, _FEWEST_FRAMES = 72, 6
_STRETCH = 0.6  # of the held frames are painted before they are scouted again; less costs more time
_BUDGET = 2 << 30  # bytes for the frames that are held; large ones are fewer


class Lookahead:
    """One offline stream. Frames are finished in order, and all of them before the pipeline changes.

    The caller holds `beside` bytes more for each frame, and those count too.
    """

    def __init__(self, runner: Runner, beside: int) -> None:
        self.capacity = MOST_FRAMES
        self._runner, self._beside = runner, beside
        self._held: deque[Held] = deque()
        self._painter: Painter | None = None  # None until the first of the held frames has been finished
        self._has_ended = False

    @property
    def count(self) -> int:
        """Of the frames that are held."""
        return len(self._held)

    def begin(self, pipeline: Pipeline, turn: Turn) -> Callable[[], Fields]:
        """As `Pipeline.begin`. The later the frame is finished, the more it can draw on."""
        steps, (inputs, course) = pipeline.offline_steps(turn.frame), pipeline.plan(turn)
        inputs = {name: np.asarray(self._runner.to_host(array, turn.cuda_stream)) for name, array in inputs.items()}
        outcome = self._runner.begin(step_for(course, steps) or steps.find, inputs, None)
        describe, found = pipeline.describer(course, outcome), outcome()
        self._follow_back(pipeline.objects.follower, steps, [turned(thing.target) for thing in course.newcomers])
        if not self._held:
            self._painter, self._has_ended = None, False
        self._held.append(Held(inputs, found))
        self.capacity = max(min(_BUDGET // (self._held[-1].size + self._beside), MOST_FRAMES), _FEWEST_FRAMES)
        self._bridge(list(islice(reversed(self._held), MAX_GAP + 2)), ends_the_clip=self._painter is None)

        def finish() -> Fields:
            if not self._held:  # the stream was left early, and nobody wants its results
                raise EOFError
            if len(self._held) < self.capacity and not self._has_ended:
                self._has_ended, last = True, list(self._held)[-MAX_GAP - 1 :]
                for start in range(len(last)):
                    self._bridge(last[start:], ends_the_clip=True)
            self._painter = self._painter or Painter(self._runner, steps, round(_STRETCH * self.capacity))
            try:
                return describe(self._painter.paint(list(self._held)))
            finally:
                self._held.popleft()

        return finish

    def close(self) -> None:
        self._held.clear()

    def _follow_back(self, follower: Follower, steps: OfflineSteps, targets: list[Target]) -> None:
        """Masks objects that have only now been found in the frames that are held, as far back as they are seen."""
        for frame in reversed(self._held):
            if not (targets := [target for target in targets if target.track.any()]):
                return
            view = view_in(self._runner.begin(steps.look_back, frame.inputs, None)())
            found = [follower.follow(view, target) for target in targets]
            targets, tracked = [target for target, _ in found], np.maximum.reduce([mask for _, mask in found])
            frame.add(self._runner.begin(steps.amend, {**frame.inputs, "tracked": tracked}, None)()["masks"])

    def _bridge(self, run: list[Held], ends_the_clip: bool) -> None:
        for tracks in zip(*(frame.tracks for frame in run), strict=True):
            bridge(tracks, ends_the_clip)
