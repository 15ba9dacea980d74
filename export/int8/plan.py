"""Which operators of a graph run in eight bits, and the range that each of their tensors has to hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, helper, numpy_helper

Bounds = Mapping[str, Sequence[float]]  # tensor: its lowest and highest value

LIMITERS = "Relu", "Clip"  # rounding to the range of their output does their work
_MIN_INPUTS, _MIN_OUTPUTS = 16, 4  # channels; a layer with fewer reads the picture itself, or gives the answer itself
# The layers that describe a picture for matching saturate early. A descriptor is normalised, so strong contrast adds
# nothing to it, while steps that span such contrast would erase the texture of a dim scene.
_DESCRIBERS, _DESCRIBERS_CEILING = ("features.", "descriptor."), 6.0


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def operands(node: NodeProto) -> list[str]:
    """The inputs that hold activations, as against weights and sizes."""
    return list(node.input if node.op_type in ("Add", "Concat") else node.input[:1])


def _keeps_values(node: NodeProto) -> bool:
    """Whether it only moves or drops values, so that its inputs and its output can share one set of 256."""
    settings = attributes(node)
    repeats_pixels = node.op_type == "Resize" and settings.get("mode") == b"nearest" and len(node.input) == 4
    return node.op_type in LIMITERS or repeats_pixels or (node.op_type == "Concat" and settings["axis"] == 0)


class Plan:
    """`outputs` names what the eight-bit operators give: the layers, and the sums and copies between them."""

    def __init__(self, body: GraphProto, bounds: Bounds) -> None:
        self._weights = {tensor.name: tensor for tensor in body.initializer}
        readers = Counter(name for node in body.node if node.op_type != "Shape" for name in node.input)
        feeds_a_layer: set[str] = set()
        for node in reversed(body.node):
            passes_on = node.output[0] in feeds_a_layer and (node.op_type == "Add" or _keeps_values(node))
            if passes_on or self._is_layer(node):
                feeds_a_layer.update(operands(node))

        self.outputs: set[str] = set()
        for node in body.node:
            inputs, output = operands(node), node.output[0]
            if node.op_type == "Add":
                wanted = output in feeds_a_layer and not self.outputs.isdisjoint(inputs)
            elif _keeps_values(node):
                wanted = all(name in self.outputs and readers[name] == 1 for name in inputs)
            else:
                wanted = self._is_layer(node)
            if wanted and bounds.keys() >= {*inputs, output}:
                self.outputs.add(output)

        self._bounds = dict(bounds)
        for node in body.node:
            if node.op_type == "Conv" and any(part in node.input[1] for part in _DESCRIBERS):
                for name in bounds.keys() & {node.input[0], node.output[0]}:
                    self._bounds[name] = np.clip(bounds[name], -_DESCRIBERS_CEILING, _DESCRIBERS_CEILING).tolist()
        for node in reversed(body.node):  # so a layer before a ReLU spends no step on negative values
            if node.output[0] in self.outputs and _keeps_values(node):
                self._bounds |= dict.fromkeys(operands(node), self._bounds[node.output[0]])

    def _is_layer(self, node: NodeProto) -> bool:
        if node.op_type != "Conv" or (name := node.input[1]) not in self._weights:
            return False
        outputs, inputs = self._weights[name].dims[:2]
        return inputs >= _MIN_INPUTS and outputs >= _MIN_OUTPUTS

    def span(self, name: str) -> tuple[float, float]:
        """The range of an activation, widened to hold zero."""
        return min(*self._bounds[name], 0), max(*self._bounds[name], 1e-6)

    def weight(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._weights[name])
