"""The host's share of a frame: choosing the step, handing it its inputs, and naming its outputs."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from calibration import Rectification
from engine.backends.cpu.opencv import masked_cells
from engine.backends.runner import Outcome, Runner, Step
from engine.depth.metric import RawDepth
from engine.errors import InputError
from engine.frame import Array, StereoFrame
from engine.input.alignment import Alignment
from engine.input.checks import Layout
from engine.masks.objects.objects import Course, Objects
from engine.masks.objects.step import Following, view_in
from engine.offline.steps import OfflineSteps
from engine.options import Options
from engine.result import Fields, fields_of
from engine.step import Steps
from export.format.catalogue import IMPORTED_RETOUCHER
from export.format.vocabulary import CELL, Origin

log = logging.getLogger("stereofill")

_SKIPPED = 2  # frames without a mask that a CPU passes over, between two that it remembers
_YES = np.ones(1, np.float32)


class Turn(NamedTuple):
    """A frame, and how it has come."""

    frame: StereoFrame
    number: int
    live: bool
    cuda_stream: int | None
    is_recorded: bool  # so that it may take as long as it likes


class Pipeline:
    """For one layout, range and order of the eyes. `begin` waits for the device only where the host finds objects."""

    def __init__(
        self,
        runner: Runner,
        options: Options,
        layout: Layout,
        alignment: Alignment,
        rig: Rectification | None,
        objects: Objects,
    ) -> None:
        self.layout, self.alignment, self.rig = layout, alignment, rig
        self.objects = objects
        self._runner, self._keys = runner, options.remove_nearer_than is not None
        # On a GPU a new step takes many seconds to build, so one that may have to correct the rows is ready to.
        adjustable = runner.on_gpu and options.check_frames
        given = runner.bundle, options, options.quality_on(runner.on_gpu), layout, alignment, rig
        # Under True are those for frames that supply their own disparity.
        self._steps = {supplied: Steps(*given, adjustable=adjustable, supplied=supplied) for supplied in (False, True)}
        self._offline_steps = {supplied: OfflineSteps(steps) for supplied, steps in self._steps.items()}
        self._framing = self._steps[False].framing
        self._no_origins = np.zeros((2, *(-(-size // CELL) for size in layout[:2])), np.uint8)
        self._warned, self._retouches = False, IMPORTED_RETOUCHER in runner.bundle.models
        self.reset()

    def reset(self) -> None:
        """Drops the history. The objects are still followed."""
        self._first_pose: Array | None = None
        self._skipped = _SKIPPED  # so that the first frame is remembered
        self._runner.reset()
        self.objects.roster.forget_state()
        self._runner.write(**(grids := self._framing.grids(self.alignment)))
        self._raw_depth = RawDepth(self.rig, grids["to_rectified"]) if self.rig and "to_rectified" in grids else None
        self._input_masks = self._framing.input_masks(self.alignment)

    def realign(self, alignment: Alignment) -> bool:
        """Adopt `alignment`, if that takes no more than other sampling grids. What was seen out of line is dropped."""
        only_rows = replace(alignment, rows=self.alignment.rows, trim=self.alignment.trim) == self.alignment
        if possible := only_rows and self._framing.serves(alignment):
            self.alignment = alignment
            self.reset()
        return possible

    def warm_up(self, supplied: bool) -> None:
        """Builds the steps for frames with and without masks, and for the objects that have been asked for."""
        steps, slots = self._steps[supplied], self.objects.warm_up(self.layout[:2])
        wanted: list[Step] = [steps.remove, *[steps.observe] * (not self._keys)]
        if slots:
            sharing = [False, True] if self.objects.is_advised else [False]
            wanted += [steps.preview, steps.resume, *(Following(steps.see, steps.finish, slots, s) for s in sharing)]
        for step in wanted:
            self._runner.prepare(step)
        self.reset()

    def begin(self, turn: Turn) -> Callable[[], Fields]:
        """Start on a frame. What it returns finishes it."""
        (inputs, course), steps = self.plan(turn), self._steps[turn.frame.disparity is not None]
        removes = self._keys or "mask" in inputs or "right_mask" in inputs
        step = step_for(course, steps) or (steps.remove if removes else steps.observe)
        # A CPU would spend a sixth of its time on remembering frames from which nothing is removed. A few will do.
        if step == steps.observe and not self._runner.on_gpu and self._skipped < _SKIPPED:
            step, self._skipped = steps.measure, self._skipped + 1
            self._runner.write(skipped=np.array([self._skipped], np.float32))
        else:
            self._skipped = 0
        outcome = cache(self._runner.begin(step, inputs, turn.cuda_stream))  # so that the device is waited for once
        describe = self.describer(course, outcome)
        return lambda: describe(outcome())

    def offline_steps(self, frame: StereoFrame) -> OfflineSteps:
        return self._offline_steps[frame.disparity is not None]

    def plan(self, turn: Turn) -> tuple[dict[str, Array], Course]:
        """The frame's inputs, and how its objects are masked. If the host has to find those, it is previewed here."""
        frame, steps = turn.frame, self._steps[turn.frame.disparity is not None]
        due = self.objects.requests.due(turn.number, frame.timestamp, (self.layout.width, self.layout.height))
        picks = [replace(pick, box=self._framing.rectify_box(pick.box)) for pick in due]
        inputs = self._callers_inputs(frame) | ({"waits": _YES} if turn.is_recorded and self._retouches else {})
        course = self.objects.plan(
            picks, lambda: view_in(self._runner.begin(steps.preview, inputs, turn.cuda_stream)()), turn.live
        )
        self.objects.requests.met(due)
        return inputs if course.tracked is None else {**inputs, "tracked": course.tracked}, course

    def describer(self, course: Course, outcome: Outcome) -> Callable[[Mapping[str, Array]], Fields]:
        """What names the outputs of the frame that has just begun with this `outcome`, however much later."""
        by_the_caller = not (self._keys or course.slots or course.tracked is not None)
        objects, known = self.objects.launched(course, outcome), Fields(rectification=self.rig)
        known["_is_rectified"], known["_raw_depth"] = self._framing.is_rectified(self.alignment), self._raw_depth
        known["_input_masks"] = self._input_masks

        def describe(outputs: Mapping[str, Array]) -> Fields:
            if _nothing_to_fill_from(outputs):
                self._complain(by_the_caller)
            return {**fields_of(outputs), **known, **objects(), "_origins": outputs.get("origins", self._no_origins)}

        return describe

    def _callers_inputs(self, frame: StereoFrame) -> dict[str, Array]:
        order = -1 if self.alignment.swapped else 1
        (left, right), (mask, right_mask) = (frame.left, frame.right)[::order], (frame.mask, frame.right_mask)[::order]
        inputs = {"left": left, "right": right, "mask": mask, "right_mask": right_mask, "disparity": frame.disparity}
        if (mask is None) != (right_mask is None):
            inputs["transfer_left" if mask is None else "transfer_right"] = _YES
        if frame.pose is not None:
            if self._first_pose is None:
                self._first_pose = frame.pose
            # From the first one, since float32 is too coarse for a world whose origin is kilometres away.
            inputs["pose"] = np.linalg.solve(self._first_pose, frame.pose).astype(np.float32)
        return {name: array for name, array in inputs.items() if array is not None}

    def _complain(self, by_the_caller: bool) -> None:
        """A drawn mask is then a mistake. A hand that fills the view is none, and must not end a stream."""
        fault = f"touches every {CELL}x{CELL} px of the whole frame, which leaves nothing to fill from"
        if by_the_caller:
            raise InputError(f"the mask {fault}; is it inverted?")
        if not self._warned:
            log.warning("what is removed %s; check the box, or that the distance is in metres", fault)
            self._warned = True


def step_for(course: Course, steps: Steps | OfflineSteps) -> Step | None:
    """None if there are no objects."""
    if course.tracked is not None:
        return steps.resume
    return Following(steps.see, steps.finish, course.slots, course.shares_view) if course.slots else None


def _nothing_to_fill_from(outputs: Mapping[str, Array]) -> bool:
    """Whether all of an eye is masked, with no history. Results on the device are not read back to find out."""
    origins = outputs.get("origins")
    if not isinstance(origins, np.ndarray) or not origins[:, 0, 0].any():
        return False
    if (origins == Origin.EARLIER_FRAME).any():
        return False
    return any(masked_cells(mask.view(np.uint8)).all() for mask in outputs["masks"])
