"""The `Ops` that runs nothing: it writes a step down as a plan, of which a GPU or the standalone file makes a graph."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from onnx import parser

from engine.backends.runner import First, Second, Shape, Tensors, Window
from export.format.bundle import Bundle
from export.passes.freeze import freeze, port_types
from export.passes.join import as_model, declare
from export.passes.plan import LEFT_EYE, NEXT, STACK, STATE, Call, Plan, Value


def record(step: Callable[["Recorder"], Tensors], bundle: Bundle, **fixed: NDArray[Any]) -> Plan:
    """The plan of `step`, in the precisions of a GPU. The inputs and the state that are `fixed` become constants."""
    recorder = Recorder(bundle, fixed)
    return recorder.plan(step(recorder))


@lru_cache(64)  # the steps of one pipeline have most of their calls in common
def _frozen(graph: bytes, sizes: tuple[tuple[str, int], ...]) -> bytes:
    return freeze(graph, dict(sizes))


class Recorder:
    def __init__(self, bundle: Bundle, fixed: Mapping[str, NDArray[Any]]) -> None:
        self._bundle = bundle
        self._inputs: dict[str, Value] = {}
        self._constants: dict[Value, NDArray[Any]] = {}
        self._calls: list[Call] = []
        self._kept: dict[str, Value] = {}
        self._fixed = {name: self.constant(array) for name, array in fixed.items()}

    def plan(self, outputs: Mapping[str, Value]) -> Plan:
        """All that has been recorded and that `outputs` or the next state depend on."""
        ports = {**outputs, **{NEXT + STATE + name: value for name, value in self._kept.items()}}
        needed, calls = set(ports.values()), []
        for call in reversed(self._calls):
            if needed.intersection(call.outputs.values()):
                needed.update(call.inputs.values())
                calls.append(call)
        inputs = {name: value for name, value in self._inputs.items() if value in needed}
        constants = {value: array for value, array in self._constants.items() if value in needed}
        return Plan(inputs, constants, calls[::-1], ports)

    def input(self, name: str, shape: Sequence[int], dtype: str) -> Value:
        return self._fixed.get(name) or self._inputs.setdefault(name, Value(name, tuple(shape), np.dtype(dtype)))

    def state(self, name: str, shape: Sequence[int], dtype: str) -> Value:
        return self._kept.get(name) or self._fixed.get(name) or self.input(STATE + name, shape, dtype)

    def keep(self, **state: Value) -> None:
        self._kept |= state

    def constant(self, array: NDArray[Any]) -> Value:
        value = Value(f"given.{len(self._constants)}", array.shape, array.dtype)
        self._constants[value] = array
        return value

    def run(self, part: str, **inputs: Value) -> dict[str, Value]:
        spec, graph = self._bundle.parts[part], self._bundle.graph(part, self._bundle.gpu_precision(part))
        sizes = spec.sizes({name: value.shape for name, value in inputs.items()})
        return self._call(part, _frozen(graph, tuple(sizes.items())), {name: inputs[name] for name in spec.inputs})

    def formula(self, name: str, text: str, **inputs: Value) -> Value:
        """The `y` of a few nodes in ONNX's text form."""
        graph = parser.parse_graph(f"{name} () => (y) {{ {text} }}")
        graph.input.extend(declare(port, value) for port, value in inputs.items())
        return self._call(name, freeze(as_model(graph), {}), inputs)["y"]

    def _call(self, part: str, graph: bytes, inputs: dict[str, Value]) -> dict[str, Value]:
        types = {port: spec for port, spec in port_types(graph).items() if port not in inputs}
        outputs = {port: Value(f"{len(self._calls)}.{port}", *spec) for port, spec in types.items()}
        self._calls.append(Call(part, graph, inputs, outputs))
        return dict(outputs)

    def stack(self, tensors: Sequence[Value]) -> Value:
        items = {f"x{index}": tensor for index, tensor in enumerate(tensors)}
        lifted = " ".join(f"{item}_ = Unsqueeze({item}, axes)" for item in items)
        text = f"axes = Constant<value_ints = [0]>() {lifted} y = Concat<axis = 0>({'_, '.join(items)}_)"
        return self.formula(STACK, text, **items)

    def left_eye(self, tensor: Value) -> Value:
        return self.formula(LEFT_EYE, "eye = Constant<value_int = 0>() y = Gather(x, eye)", x=tensor)

    def right_eye(self, tensor: Value) -> Value:
        return self.formula("right_eye", "eye = Constant<value_int = 1>() y = Gather(x, eye)", x=tensor)

    def is_needed(self, flag: Value) -> bool:
        return True

    def either(self, whole: Callable[[], First], less: Callable[[], First], suffices: Callable[[], bool]) -> First:
        return whole()

    def together(self, first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
        return first(), second()

    def windows(self, frame: Shape, choose: Callable[..., list[Window]], *tensors: Value) -> list[Window]:
        return [Window(0, 0, *frame)]

    def crop(self, source: Value, window: Window) -> Value:
        if window != (0, 0, *source.shape[1:3]):
            raise ValueError(f"a graph works on whole images, and {window} is not all of {source.shape}")
        return source

    def paste(self, target: Value, patch: Value, window: Window) -> Value:
        self.crop(target, window)
        return patch

    def read(self, tensor: Value) -> NoReturn:
        raise ValueError("a step that reads values back cannot be one graph")
