"""The runner for the CPU, where a buffer is a NumPy array and all work is done at once."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.backends.onnxruntime_cpu import onnxruntime_loader, precision_of
from engine.backends.runner import Arrays, Loader, Program, Runner, Window
from engine.errors import BackendError, InputError
from engine.frame import Array
from export.bundle import Bundle


class CpuRunner:
    """Both `Runner` and `Job`, since a job here has no state."""

    frames_in_flight = 1
    fixed_shapes = False

    def __init__(self, backend: str, bundle: Bundle, load: Loader, precision: str = "fp32") -> None:
        self.name, self.precision = f"{backend} on the CPU", precision
        self.bundle, self._load = bundle, load
        self._programs: dict[tuple[str, frozenset[tuple[str, int]]], Program] = {}

    def prepare(self, stage: str, sizes: Mapping[str, int]) -> None:
        if (key := (stage, frozenset(sizes.items()))) not in self._programs:
            self._programs[key] = self._load(stage, sizes)

    def constant(self, array: NDArray[np.generic]) -> NDArray[Any]:
        constant = np.array(array, order="C")
        constant.flags.writeable = False
        return constant

    def begin(self, on_device: bool, cuda_stream: int | None) -> "CpuRunner":
        if on_device:
            raise InputError(f"the frames are on a GPU, but the backend is {self.name}; copy them to the host")
        return self

    def release(self) -> None:
        self._programs.clear()

    def stack(self, arrays: Sequence[Array]) -> NDArray[Any]:
        dtype = np.result_type(np.uint8, *arrays)
        return np.stack(arrays, out=np.empty((len(arrays), *arrays[0].shape), dtype))

    def run(self, stage: str, **inputs: NDArray[Any]) -> Arrays:
        ports = self.bundle.stages[stage]
        sizes = ports.sizes({name: array.shape for name, array in inputs.items()})
        if (program := self._programs.get((stage, frozenset(sizes.items())))) is None:
            self.prepare(stage, {})
            program = self._programs[stage, frozenset()]
        return dict(zip(ports.outputs, program(inputs), strict=True))

    def crop(self, source: NDArray[Any], window: Window) -> NDArray[Any]:
        return _part(source, window).copy()

    def paste(self, target: NDArray[Any], patch: NDArray[Any], window: Window) -> None:
        _part(target, window)[...] = patch

    def read(self, buffer: NDArray[Any]) -> NDArray[Any]:
        return buffer

    def deliver(self, **buffers: NDArray[Any]) -> Arrays:
        return buffers

    def close(self) -> None:
        """NumPy frees a job's arrays."""


def _part(images: NDArray[Any], window: Window) -> NDArray[Any]:
    return images[:, window.top : window.top + window.height, window.left : window.left + window.width]


def onnxruntime_runner(bundle: Bundle) -> Runner:
    used = {precision_of(bundle, stage) for stage in bundle.stages}
    return CpuRunner("onnxruntime", bundle, onnxruntime_loader(bundle), "int8" if "uint8" in used else used.pop())


def torch_runner(bundle: Bundle) -> Runner:
    """The modules themselves, uncompiled, for debugging."""
    try:
        import torch

        from export.stages import load_modules
    except ImportError as error:
        raise BackendError(f"the torch backend needs {error.name}; install stereofill's `train` extra") from error
    modules = load_modules(bundle)

    def run(stage: str, inputs: Arrays) -> Sequence[NDArray[Any]]:
        with torch.no_grad():
            outputs = modules[stage](*(torch.tensor(inputs[name]) for name in bundle.stages[stage].inputs))
        return [output.contiguous().numpy() for output in outputs]

    return CpuRunner("torch", bundle, lambda stage, _: partial(run, stage))
