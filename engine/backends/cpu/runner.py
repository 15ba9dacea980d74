"""The runner for the CPU, where a tensor is a NumPy array and each part runs as the step asks for it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import First, Outcome, Second, Shape, Step, Window
from engine.backends.threads import Helper
from engine.errors import InputError
from engine.frame import Array
from engine.input.checks import on_device
from export.format.bundle import Bundle

Arrays: TypeAlias = dict[str, NDArray[Any]]
Program: TypeAlias = Callable[[Arrays], Sequence[NDArray[Any]]]
Loader: TypeAlias = Callable[[str, Mapping[str, int]], Program]
"""Makes a part's program. Sizes that are given are fixed, which is faster, and the rest stay free."""


class CpuRunner:
    """Both `Runner` and `Ops`."""

    frames_in_flight = 1
    on_gpu = False

    def __init__(self, backend: str, bundle: Bundle, load: Loader, precision: str = "fp32") -> None:
        self.name, self.precision = f"{backend} on the CPU", precision
        self.bundle, self._load = bundle, load
        self._programs: dict[tuple[str, tuple[int, ...]], Program] = {}
        self._inputs: Mapping[str, NDArray[Any]] = {}
        self._state: Arrays = {}
        self._kept: set[str] = set()  # the names that steps set, and not the host alone
        self._helper = Helper()
        self._preparing = False

    def prepare(self, step: Step) -> None:
        self._preparing = True  # so that the step skips nothing, though its inputs are blank
        try:
            self.begin(step, {}, None)
        finally:
            self._preparing = False

    def begin(self, step: Step, inputs: Mapping[str, Array], cuda_stream: int | None) -> Outcome:
        self._inputs = {name: self.to_host(array, cuda_stream) for name, array in inputs.items()}
        try:
            outputs = step(self)
        except BaseException:
            for name in self._kept:  # these may be half overwritten; the sampling grids must stay
                self._state.pop(name, None)
            raise
        finally:
            self._inputs = {}
        return lambda: outputs

    def to_host(self, array: Array, cuda_stream: int | None) -> NDArray[Any]:
        if on_device(array):
            raise InputError(f"the frames are on a GPU, but the backend is {self.name}; copy them to the host")
        return array

    def write(self, **state: NDArray[Any]) -> None:
        self._state |= state

    def reset(self) -> None:
        self._state = {}

    def release(self) -> None:
        self.reset()
        self._programs.clear()

    def input(self, name: str, shape: Sequence[int], dtype: str) -> NDArray[Any]:
        return self._inputs[name].view(dtype) if name in self._inputs else np.zeros(shape, dtype)

    def state(self, name: str, shape: Sequence[int], dtype: str) -> NDArray[Any]:
        return self._state[name] if name in self._state else np.zeros(shape, dtype)

    def keep(self, **state: NDArray[Any]) -> None:
        self._kept.update(state)
        self.write(**state)

    def constant(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def run(self, part: str, **inputs: NDArray[Any]) -> Arrays:
        spec = self.bundle.parts[part]
        sizes = {} if spec.on_crops else spec.sizes({name: array.shape for name, array in inputs.items()})
        if (key := (part, tuple(sizes.values()))) not in self._programs:
            self._programs[key] = self._load(part, sizes)
        return dict(zip(spec.outputs, self._programs[key](inputs), strict=True))

    def stack(self, tensors: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return np.stack(tensors, out=np.empty((len(tensors), *tensors[0].shape), tensors[0].dtype))

    def left_eye(self, tensor: NDArray[Any]) -> NDArray[Any]:
        return tensor[0]

    def is_needed(self, flag: NDArray[Any]) -> bool:
        return self._preparing or bool(flag.any())

    def either(self, whole: Callable[[], First], less: Callable[[], First], suffices: Callable[[], bool]) -> First:
        if self._preparing:
            less()
            return whole()
        return less() if suffices() else whole()

    def together(self, first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
        return self._helper.side_by_side(first, second)

    def windows(self, frame: Shape, choose: Callable[..., list[Window]], *tensors: NDArray[Any]) -> list[Window]:
        return [Window(0, 0, min(frame[0], 64), min(frame[1], 64))] if self._preparing else choose(*tensors)

    def crop(self, source: NDArray[Any], window: Window) -> NDArray[Any]:
        return _within(source, window).copy()

    def paste(self, target: NDArray[Any], patch: NDArray[Any], window: Window) -> NDArray[Any]:
        _within(target, window)[...] = patch
        return target

    def read(self, tensor: NDArray[Any]) -> NDArray[Any]:
        return tensor


def _within(images: NDArray[Any], window: Window) -> NDArray[Any]:
    return images[:, window.top : window.top + window.height, window.left : window.left + window.width]
