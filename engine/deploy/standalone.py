"""The whole step as one ONNX graph, which runs with nothing of this package."""

from collections.abc import Collection

import numpy as np

from calibration import Rectification
from engine.backends.recorder import Recorder, record
from engine.backends.runner import Tensor, Tensors
from engine.backends.selection import needs_the_host
from engine.errors import InputError
from engine.input.checks import layout_for
from engine.options import Options
from engine.step import Steps
from export.format.bundle import Bundle
from export.passes.join import join

EXTRA_PORTS = "right_mask", "pose", "right_disparity", "depth"
_IN_METRES = {"pose", "depth"}
_METRES = """
    parallax = Sub(disparity, at_infinity)  near = Greater(disparity, at_infinity)
    metres = Div(focal_baseline, parallax)  y = Where(near, metres, infinity)
"""


def standalone_graph(bundle: Bundle, options: Options, size: tuple[int, int], extra: Collection[str] = ()) -> bytes:
    """For frames of `size`, (width, height), in the bundle's precision. `extra` names some of `EXTRA_PORTS`."""
    layout, quality = layout_for(size, options.pixel_format), options.quality_on(gpu=True)
    if needs_the_host(bundle, quality):
        raise InputError("the papers' networks and ONNX inpainters run part by part, so they cannot be one file")
    if options.rig is None and (metric := _IN_METRES.intersection(extra)):
        raise InputError(f"the port {min(metric)} is in metres, which need a calibration (--calibration)")
    rig = options.rig.rectification(size) if options.rig else None
    alignment = options.expected_alignment(layout.width, rig)
    steps = Steps(
        bundle, options, quality, layout, alignment, rig, left_only="right_mask" not in extra, poses="pose" in extra
    )

    def step(ops: Recorder) -> Tensors:
        removed = steps.remove(ops)
        outputs = {
            "left_view": ops.left_eye(removed["views"]),
            "right_view": ops.right_eye(removed["views"]),
            "disparity": ops.left_eye(removed["disparity"]),
            "confidence": removed["confidence"],
        }
        if options.shadows:
            outputs["shadow_mask"] = ops.left_eye(removed["shadow_masks"])
        if "right_disparity" in extra:
            outputs["right_disparity"] = ops.right_eye(removed["disparity"])
        if rig and "depth" in extra:
            outputs["depth"] = _metres(ops, outputs["disparity"], rig)
        return outputs

    never = np.zeros(1, np.float32)  # with a port for each eye's mask, neither is found from the other
    fixed = {"transfer_left": never, "transfer_right": never, **steps.framing.grids(alignment)}
    return join(record(step, bundle, **fixed), alone=True)


def _metres(ops: Recorder, disparity: Tensor, rig: Rectification) -> Tensor:
    """`Rectification.depth`, in the graph."""
    numbers = {"at_infinity": rig.disparity_at(np.inf), "focal_baseline": rig.focal * rig.baseline, "infinity": np.inf}
    constants = {name: ops.constant(np.array(number, np.float32)) for name, number in numbers.items()}
    return ops.formula("metres", _METRES, disparity=disparity, **constants)
