"""A picture-and-mask model, such as LaMa or MI-GAN, as a bundle's retoucher.

An ONNX file does not say how its picture and its answer are scaled, or which value marks the hole. So the model is
given a hole in a smooth picture, in every way that is in use, and the way that restores it best is kept.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper

from export.bundle import BundleError
from export.format.catalogue import IMPORTED_RETOUCHER
from export.format.draft import Draft
from export.imported.loading import Picture, as_picture, read
from export.imported.running import run, session

log = logging.getLogger("stereofill")

_SIDE = 512  # px, where the model leaves it free
_RANGES = {"0 to 1": (0, 1), "0 to 255": (0, 255), "-1 to 1": (-1, 1)}
# What the mask is where the picture is known, and in the hole.
_MASKS = {"1": (0, 1), "0": (1, 0), "255": (0, 255), "0 of 255": (255, 0), "-0.5": (0.5, -0.5)}
_CHANNELS = {1: (1, 1), 3: (1, 3), 4: (1, 4)}
_MAX_ERROR = 20.0  # grey levels in the hole; the picture's mean colour scores about 30


class _Convention(NamedTuple):
    takes: str  # a key of `_RANGES`, as is `gives`
    hole: str  # a key of `_MASKS`
    mask_first: bool  # where one input holds both
    output: str = ""
    channels_last: bool = False  # of that output
    gives: str = "0 to 255"


def add_imported_retoucher(draft: Draft, path: Path) -> None:
    try:
        model = read(path)
        ports = _ports(model)
        size = ports[0].size[0] or _SIDE, ports[0].size[1] or _SIDE
        error, best = min(_trials(model, ports, size), default=(np.inf, None))
        if best is None or error > _MAX_ERROR:
            raise BundleError("does not inpaint: no scaling of its picture, mask and outputs restores a smooth picture")
    except BundleError as fault:
        raise BundleError(f"{path} {' '.join(str(fault).split())}") from fault  # on one line
    convention = f"takes {best.takes}, with {best.hole} in the hole, and gives {best.gives}"
    log.info("%s %s; it restores a smooth picture to %.1f grey levels", path.name, convention, error)
    draft.add(IMPORTED_RETOUCHER, {"file": path.name, "convention": convention})
    ((name, spec),) = IMPORTED_RETOUCHER.contract().items()
    inputs = {port: replace(held, shape=(*size, *held.shape[2:])) for port, held in spec.inputs.items()}
    graph = _wrap(model, ports, size, best)
    draft.put(name, replace(spec, inputs=inputs), {"fp32": graph, "fp16": graph})


def _ports(model: ModelProto) -> list[Picture]:
    ports = [as_picture(value, _CHANNELS) for value in model.graph.input]
    if sorted(port.channels for port in ports) not in ([1, 3], [4]):
        raise BundleError("does not take a colour picture and a mask, as two inputs or as one of four channels")
    return ports


def _trials(model: ModelProto, ports: list[Picture], size: tuple[int, int]) -> Iterator[tuple[float, _Convention]]:
    y, x = np.indices(size) / np.array(size)[:, None, None]
    truth = np.stack([30 + 190 * x, 60 + 150 * y, 230 - 90 * (x + y)], 2).astype(np.uint8)
    hole = (np.abs(np.abs(y - 0.5) - 0.25) < 0.03) & (np.abs(np.abs(x - 0.5) - 0.25) < 0.03)
    theirs, is_packed = session(model.SerializeToString()), len(ports) == 1
    in_bytes = ports[0].element == TensorProto.UINT8
    ranges, masks = (["0 to 255"], ["255", "0 of 255"]) if in_bytes else (list(_RANGES), list(_MASKS)[: 4 + is_packed])
    for takes, mask, mask_first in product(ranges, masks, [False, True][: 1 + is_packed]):
        if "255" in mask and takes != "0 to 255":
            continue
        tried = _Convention(takes, mask, mask_first)
        feeding = _model(_before(ports, size, tried), model, [port.name for port in ports])
        answers = run(theirs, run(session(feeding), {"picture": truth, "hole": hole.view(np.uint8)}))
        for (output, answer), gives in product(answers.items(), _RANGES):
            if np.shape(answer) in ((1, 3, *size), (1, *size, 3)):
                found = tried._replace(output=output, channels_last=answer.shape[3] == 3, gives=gives)
                yield float(np.abs(_as_frame(answer, found) - truth)[hole].mean().clip(max=255)), found


def _as_frame(answer: NDArray[np.generic], convention: _Convention) -> NDArray[np.float32]:
    low, high = _RANGES[convention.gives]
    rgb = np.nan_to_num(answer[0].astype(np.float32)).transpose((0, 1, 2) if convention.channels_last else (1, 2, 0))
    return (rgb[..., ::-1] - low) * np.float32(255 / (high - low))


def _before(ports: list[Picture], size: tuple[int, int], convention: _Convention) -> onnx.GraphProto:
    """From `picture` and `hole` to the model's inputs. These operators are the same in every operator set since 9."""
    (low, high), (known, missing) = _RANGES[convention.takes], _MASKS[convention.hole]
    feeds, sides = {1: "mask", 3: "colours", 4: "both"}, f"{size[0]}, {size[1]}"
    text = "".join(
        f"turned_{n} = Transpose<perm = {[0, 1, 2, 3] if port.channels_last else [0, 3, 1, 2]}>({feeds[port.channels]})"
        f' "{port.name}" = Cast<to = {port.element}>(turned_{n}) '
        for n, port in enumerate(ports)
    )
    return onnx.parser.parse_graph(f"""before (uint8[{sides}, 3] picture, uint8[{sides}] hole) => ()
        <int64[4] shape = {{1, {sides}, -1}}, int64[3] reversed = {{2, 1, 0}}, float one = {{1}},
         float gain = {{{(high - low) / 255:.9f}}}, float low = {{{low}}},
         float known = {{{known}}}, float change = {{{missing - known}}}> {{
            values = Cast<to = 1>(picture)  bgr = Reshape(values, shape)  rgb = Gather<axis = 3>(bgr, reversed)
            flags = Cast<to = 1>(hole)  missing = Reshape(flags, shape)  kept = Sub(one, missing)
            scaled = Mul(rgb, gain)  shifted = Add(scaled, low)  colours = Mul(shifted, kept)
            changed = Mul(missing, change)  mask = Add(changed, known)
            both = Concat<axis = 3>({"mask, colours" if convention.mask_first else "colours, mask"})
            {text}
        }}""")


def _wrap(model: ModelProto, ports: list[Picture], size: tuple[int, int], convention: _Convention) -> bytes:
    graph, (low, high) = _before(ports, size, convention), _RANGES[convention.gives]
    after = onnx.parser.parse_graph(f"""after () => ()
        <int64[3] frame = {{{size[0]}, {size[1]}, 3}},
         float black = {{{low}}}, float levels = {{{255 / (high - low)}}}> {{
            answer = Cast<to = 1>("{convention.output}")
            last = Transpose<perm = {[0, 1, 2, 3] if convention.channels_last else [0, 2, 3, 1]}>(answer)
            swapped = Gather<axis = 3>(last, reversed)  single = Reshape(swapped, frame)
            lifted = Sub(single, black)  retouched = Mul(lifted, levels)
        }}""")
    for part in model.graph, after:
        graph.node.extend(part.node)
        graph.initializer.extend(part.initializer)
    return _model(graph, model, ["retouched"])


def _model(graph: onnx.GraphProto, like: ModelProto, outputs: list[str]) -> bytes:
    graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    return helper.make_model(graph, ir_version=like.ir_version, opset_imports=like.opset_import).SerializeToString()
