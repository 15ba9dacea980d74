"""Someone else's ONNX file, in the one operator set in which graphs are joined, and the pictures that it takes."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import onnx
import onnx.inliner
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto

from export.bundle import BundleError
from export.format.vocabulary import IR_VERSION, OPSET

_ELEMENTS = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.UINT8
_CHANNELS = {1: (1, 1), 3: (1, 3), 2: (2, 1), 6: (2, 3)}  # a port's: how many eyes it holds, and the channels of each
_SAMPLING_MODES = {b"linear": b"bilinear", b"cubic": b"bicubic"}  # GridSample's, since opset 20 and before it


class Picture(NamedTuple):
    """An input that takes one eye, or both along its channels."""

    name: str
    element: int
    eyes: int
    channels: int  # of each eye
    channels_last: bool
    size: tuple[int, int]  # height and width; 0 where it is free


def read(path: Path) -> ModelProto:
    """Its names get a prefix, which keeps them apart from ours."""
    try:
        model = onnx.inliner.inline_local_functions(onnx.load(path))
        _opset(model)
    except Exception as error:  # onnx and protobuf have no base class in common
        raise BundleError(f"is not an ONNX model of under 2 GB ({error})") from error
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]  # old exporters list both
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = IR_VERSION
    return onnx.compose.add_prefix(model, "imported.")


def _opset(model: ModelProto) -> int:
    return max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))


def load(path: Path) -> ModelProto:
    """As `read`, for a model that is to be joined with others."""
    opset = _opset(model := read(path))
    if custom := sorted({node.op_type for node in model.graph.node if node.domain not in ("", "ai.onnx")}):
        raise BundleError(f"uses operators that are not standard: {', '.join(custom)}")
    try:
        if opset < OPSET:
            model = onnx.version_converter.convert_version(model, OPSET)
        for node in model.graph.node if opset > OPSET else ():
            _lower(node, opset)
        del model.opset_import[:]
        model.opset_import.add(version=OPSET)
        onnx.checker.check_model(model)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise BundleError(f"cannot go from opset {opset} to {OPSET} ({cause}); export it at {OPSET}") from error
    return model


def _lower(node: NodeProto, opset: int) -> None:
    """From a later `opset`. onnx's own converter has no way down for most operators, though few have changed."""
    defaults = onnx.defs.get_schema(node.op_type, opset).attributes
    known = onnx.defs.get_schema(node.op_type, OPSET).attributes
    for attribute in list(node.attribute):
        if attribute.name not in known and attribute == defaults[attribute.name].default_value:
            node.attribute.remove(attribute)
        elif (node.op_type, attribute.name) == ("GridSample", "mode"):
            attribute.s = _SAMPLING_MODES.get(attribute.s, attribute.s)


def pictures(model: ModelProto) -> list[Picture]:
    """One input for both eyes, one for each, or two such pairs, as CREStereo has for its two passes."""
    found = [as_picture(value, _CHANNELS) for value in model.graph.input]
    eyes, forms = [each.eyes for each in found], {(each.channels, each.element) for each in found}
    has_free_pairs = len(found) > 2 and not all(all(each.size) for each in found)
    if eyes not in ([2], [1, 1], [1, 1, 1, 1]) or len(forms) > 1 or has_free_pairs:
        raise BundleError(f"does not take a left and a right picture, but {len(found)} that make no such pair")
    return found


def as_picture(value: ValueInfoProto, layouts: Mapping[int, tuple[int, int]]) -> Picture:
    """`layouts` gives, for each number of channels that it may have, its eyes and the channels of each."""
    tensor = value.type.tensor_type
    shape = [max(dimension.dim_value, 0) for dimension in tensor.shape.dim]
    if tensor.elem_type in _ELEMENTS and len(shape) == 4 and shape[0] <= 1:
        for last, channels, size in (False, shape[1], (shape[2], shape[3])), (True, shape[3], (shape[1], shape[2])):
            if channels in layouts:
                return Picture(value.name, tensor.elem_type, *layouts[channels], last, size)
    port = onnx.helper.printable_type(value.type)
    raise BundleError(f"has an input that is not one picture or one pair: {value.name.partition('.')[2]}, {port}")
