"""Keeping a pipeline that suits the frames: built for their layout, and corrected once they have been checked."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from calibration import Rectification
from engine.backends.runner import Runner
from engine.frame import StereoFrame
from engine.input.alignment import Alignment
from engine.input.checks import Layout
from engine.input.pictures import Grey
from engine.input.units import check_units
from engine.input.watch import PERIOD, Watch
from engine.masks.objects.objects import Objects
from engine.options import Options
from engine.pipeline import Pipeline
from engine.segment import Advisers


def _grey(runner: Runner, frame: StereoFrame, layout: Layout, cuda_stream: int | None) -> Grey:
    packed = np.stack([runner.to_host(eye, cuda_stream)[: layout.height] for eye in (frame.left, frame.right)])
    return np.ascontiguousarray(packed[..., 1] if packed.ndim == 4 else packed)


class Builder:
    """`settle` finishes the frames in flight, and is called before the pipeline changes."""

    def __init__(
        self,
        runner: Runner,
        options: Options,
        settle: Callable[[], None] = lambda: None,
        advisers: Advisers | None = None,
    ) -> None:
        self.objects = Objects(runner, advisers or Advisers())
        self._runner, self._options, self._settle = runner, options, settle
        self._until_units: float = 0  # frames with the caller's own disparity, until it is next checked
        self.pipeline: Pipeline | None = None
        self._watch: Watch | None = None

    def for_layout(self, layout: Layout) -> Pipeline:
        if self.pipeline is not None and self.pipeline.layout == layout:
            return self.pipeline
        rig = self._options.rig.rectification((layout.width, layout.height)) if self._options.rig else None
        expected = self._options.expected_alignment(layout.width, rig)
        pipeline = self._build(layout, expected, rig)
        self._watch = Watch(rig, expected, self._options.trust_eye_order) if self._options.check_frames else None
        return pipeline

    def for_frame(
        self, frame: StereoFrame, layout: Layout, live: bool = False, cuda_stream: int | None = None
    ) -> Pipeline:
        pipeline = self.for_layout(layout)
        if self._watch is None:
            return pipeline
        fetch = partial(_grey, self._runner, frame, layout, cuda_stream)
        if (alignment := self._watch.step(fetch, live)) != pipeline.alignment:
            self._settle()
            if not pipeline.realign(alignment):
                pipeline = self._build(layout, alignment, pipeline.rig, pipeline)
        if frame.disparity is not None:
            if self._until_units <= 0:
                disparity = self._runner.to_host(frame.disparity, cuda_stream)
                self._until_units = math.inf if check_units(disparity, fetch(), pipeline.rig, alignment) else PERIOD
            self._until_units -= 1
        return pipeline

    def reset(self) -> None:
        self._settle()
        self._until_units = 0
        self.objects.requests.clear()
        self.objects.let_go()
        if self.pipeline:
            self.pipeline.reset()
        if self._watch:
            self._watch.reset()

    def release(self) -> None:
        self._settle()
        self.pipeline, self._watch, self._until_units = None, None, 0
        self.objects.let_go()
        self._runner.release()

    def _build(
        self, layout: Layout, alignment: Alignment, rig: Rectification | None, amended: Pipeline | None = None
    ) -> Pipeline:
        if amended is None:  # otherwise most of what was built still serves
            self.release()
        self.pipeline = Pipeline(self._runner, self._options, layout, alignment, rig, self.objects)
        return self.pipeline
