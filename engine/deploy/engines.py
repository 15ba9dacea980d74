"""TensorRT engines, built ahead of the first frame and with no GPU."""

from collections.abc import Callable, Mapping
from pathlib import Path

from engine.backends.cpu.onnxruntime import onnxruntime_loader
from engine.backends.cpu.runner import CpuRunner, Program
from engine.backends.cuda.partwise import plan_of_part, runs_on_the_gpu
from engine.backends.cuda.runner import plan_of
from engine.backends.runner import Step
from engine.backends.selection import needs_the_host
from engine.builder import Builder
from engine.input.checks import layout_for
from engine.options import Options
from export.engine_cache import store
from export.format.bundle import Bundle
from export.format.catalogue import QUALITIES
from export.passes.join import join
from export.passes.plan import Plan
from export.tensorrt import EngineBuilder


def build_engines(bundle: Bundle, size: tuple[int, int], max_disparity: float | None, folder: Path) -> list[Path]:
    """Those that `warmup` would build at each quality, in FP16 and in INT8 if the bundle has that.

    The backend finds them if `folder` is the bundle's.
    """
    builder, engines = EngineBuilder(), dict[str, Path]()

    def build(plan: Plan) -> None:
        if (name := builder.name(graph := join(plan))) not in engines:
            engines[name] = store(folder, name, ".engine", builder.build(graph))

    has_int8 = any("int8" in part.graphs for part in bundle.parts.values())
    for precision in ("fp16", "int8")[: 1 + has_int8]:
        for quality in QUALITIES:
            rehearsal = _Rehearsal(bundle.in_precision(precision), quality, build)
            options = Options(quality, max_disparity=max_disparity)
            Builder(rehearsal, options).for_layout(layout_for(size, "bgr")).warm_up(supplied=False)
    return list(engines.values())


class _Rehearsal(CpuRunner):
    """Takes a GPU runner's place in a warm-up, and hands each plan that it would load to `build`."""

    on_gpu = True

    def __init__(self, bundle: Bundle, quality: str, build: Callable[[Plan], None]) -> None:
        super().__init__("rehearsal", bundle, self._load_part)
        self._build, self._is_partwise = build, needs_the_host(bundle, quality)

    def prepare(self, step: Step) -> None:
        if self._is_partwise:
            super().prepare(step)
        else:
            self._build(plan_of(step, self.bundle))

    def _load_part(self, part: str, sizes: Mapping[str, int]) -> Program:
        if runs_on_the_gpu(self.bundle, part):
            self._build(plan_of_part(part, sizes, self.bundle))
        return onnxruntime_loader(self.bundle.in_precision("fp32"))(part, sizes)
