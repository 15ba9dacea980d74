"""Loading a part into ONNX Runtime's CPU provider, with the precision and the threads that suit it."""

import os
from collections.abc import Mapping
from functools import partial

import cv2

from engine.backends.cpu.opencv import OPENCV_PARTS
from engine.backends.cpu.runner import CpuRunner, Loader, Program
from engine.backends.runner import Runner
from engine.backends.threads import never_free_in_a_child
from export.format import contracts
from export.format.bundle import Bundle
from export.format.spec import PartSpec, Precision

# Read when ONNX Runtime is imported. Its telemetry starts a thread, for which a forked child waits for ever at exit.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_AVX512_VNNI = 23  # OpenCV's number for the instructions with which INT8 was measured to be faster
_SILENT = 4  # its errors are raised too
_MAX_THREADS = 8  # the parts are too small to use more
# These gain from every core. The rest are many small operators, and two of them often run side by side.
_HEAVY = {"refine_depth", "fuse", "underpaint", "synthesise"}
# These move arithmetic into the frames' interleaved layout, where it is ten times slower.
_HARMFUL = ["TransposeOptimizer", "TransposeOptimizer_CPUExecutionProvider"]


def _session(graph: bytes, part: PartSpec, threads: int, sizes: Mapping[str, int]) -> Program:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = _SILENT
    if not part.learned:  # optimising such a graph doubles the time to load it, and makes it no faster
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would hold a second block for each shape, and is no faster
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED  # which keeps more in the caches
    options.intra_op_num_threads = threads
    # Each part has its own threads. Left spinning, they would take the cores from the next part.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.disable_quant_qdq", "1")  # it would undo the uint8 graphs' layout
    for name, size in sizes.items():
        options.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=_HARMFUL)
    never_free_in_a_child(session)
    return partial(session.run, list(part.outputs))


def precision_of(bundle: Bundle, part: str) -> Precision:
    return bundle.cpu_precision(part, fast_int8=cv2.checkHardwareSupport(_AVX512_VNNI))


def onnxruntime_loader(bundle: Bundle) -> Loader:
    bundle.check_precision(on_gpu=False)
    cores = min(cv2.getNumberOfCPUs(), _MAX_THREADS)  # which heeds a container's quota
    half = max(cores // 2, 1)

    def load(name: str, sizes: Mapping[str, int]) -> Program:
        if name in OPENCV_PARTS:
            return OPENCV_PARTS[name]
        part, precision = bundle.parts[name], precision_of(bundle, name)
        is_heavy = name in _HEAVY or (part.learned and part.kind != contracts.COMPLETION)
        return _session(bundle.graph(name, precision), part, cores if is_heavy else half, sizes)

    return load


def create(bundle: Bundle) -> Runner:
    used = {precision_of(bundle, part) for part in bundle.parts}
    precision = "int8" if "uint8" in used else "fp16" if "fp16" in used else "fp32"
    return CpuRunner("onnxruntime", bundle, onnxruntime_loader(bundle), precision)
