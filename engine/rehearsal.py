"""Running the pipeline on the CPU to learn what it asks of its stages: their sizes, or their ranges on real frames."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.ranges import Bounds, Probe
from engine.backends.cpu import CpuRunner
from engine.backends.onnxruntime_cpu import onnxruntime_loader
from engine.backends.runner import Arrays
from engine.builder import Builder
from engine.frame import StereoFrame
from engine.inputs import check_frame, layout_for
from engine.options import Options
from engine.pipeline import Pipeline
from export.bundle import Bundle

Sizes = dict[str, int]


class _Rehearsal(CpuRunner):
    """Crops as a GPU runner does, notes the sizes of its stages, and shows `probes` their inputs."""

    fixed_shapes = True

    def __init__(self, bundle: Bundle, probes: Mapping[str, Probe]) -> None:
        super().__init__("rehearsal", bundle, onnxruntime_loader(bundle.in_precision("fp32")))
        self._probes = probes
        self.uses: list[tuple[str, Sizes]] = []

    def prepare(self, stage: str, sizes: Mapping[str, int]) -> None:
        if sizes.keys() >= self.bundle.stages[stage].dimensions():
            self.note(stage, dict(sizes))
        super().prepare(stage, sizes)

    def note(self, stage: str, sizes: Sizes) -> None:
        if (stage, sizes) not in self.uses:
            self.uses.append((stage, sizes))

    def run(self, stage: str, **inputs: NDArray[Any]) -> Arrays:
        if stage in self._probes:
            self._probes[stage].observe(inputs)
        self.note(stage, self.bundle.stages[stage].sizes({name: array.shape for name, array in inputs.items()}))
        return super().run(stage, **inputs)


def record_bounds(bundle: Bundle, frames: Iterable[StereoFrame], options: list[Options]) -> dict[str, Bounds]:
    """The ranges within each network, when each frame is run afresh under each of `options`.

    A frame with no mask has its middle removed, so that all stages run.
    """
    probes = {name: Probe(bundle.graph(name)) for name, stage in bundle.stages.items() if stage.checkpoint}
    runners = [_Rehearsal(bundle, probes) for _ in options]
    builders = list(map(Builder, runners, options))
    for given in frames:
        frame, layout = check_frame(given, "bgr")
        if frame.mask is None:
            mask = np.zeros(layout[:2], np.uint8)
            mask[layout.height // 3 : -layout.height // 3, layout.width // 3 : -layout.width // 3] = 1
            frame = replace(frame, mask=mask)
        for job, builder in zip(runners, builders, strict=True):
            pipeline = builder.for_frame(job, frame, layout)
            pipeline.reset()
            pipeline.finish(pipeline.begin(job, frame))
    return {name: probe.bounds for name, probe in probes.items() if probe.bounds}


def stage_sizes(bundle: Bundle, size: tuple[int, int], options: list[Options]) -> list[tuple[str, Sizes]]:
    """Every stage, at each of the sizes that frames of `size`, (width, height), lead to under any of `options`."""
    runner, layout = _Rehearsal(bundle, {}), layout_for(size, "bgr")
    for choice in options:
        Pipeline(runner, choice, layout, choice.expected_alignment(layout.width, None), None).warm_up(runner)
    # The other stages serve a rig, another pixel format or a larger frame, and work on whole frames.
    width, height = size
    whole = {"height": height, "width": width, "source_height": height, "source_width": width}
    whole |= {"rows": (height + 1) // 2 * 3, "channels": 3}
    even = whole | {"height": height + height % 2, "width": width + width % 2}
    used = dict(runner.uses)
    unused = [name for name, stage in bundle.stages.items() if name not in used and stage.dimensions() <= whole.keys()]
    return runner.uses + [(name, even if name.endswith("nv12") else whole) for name in unused]
