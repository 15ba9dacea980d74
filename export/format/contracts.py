"""The kinds of model that a bundle can hold, and the ports of each one's parts. Needs no PyTorch.

Users' bundles hold graphs with these ports. So a kind never changes: other ports make a new one, with the next number.
A first axis of 2 is the eyes, left first, and a cell is 4x4 px.
"""

from export.format.spec import DERIVED, PartSpec, Port

DEPTH, LEFT_DEPTH, COMPLETION, INPAINTING = "depth/1", "left-depth/1", "completion/1", "inpainting/1"
SELF_GUIDED, DISPNET, STEREO_NET = "self-guided/1", "dispnet/1", "stereo-net/1"
FOLLOWER = "follower/1"
RETOUCHING = "retouching/1"
SHADOWS = "shadows/1"
LEFT_DEPTH_MULTIPLE = 64  # px; of each side of the frames, where a model of that kind leaves it free

_COLOUR, _PX, _FLAG = "BGR, 0 to 255", "px", "0 or 1"
_CELLS, _HALF = (2, "cell_rows", "cell_columns"), ("half_height", "half_width")

_FRAMES = Port("uint8", (2, "height", "width", 3), _COLOUR)
_DEPTH = {  # of any size, which the engine then brings to the frames'
    "disparity": Port("float32", (2, DERIVED, DERIVED), _PX, 0.25),
    "confidence": Port("float32", (2, DERIVED, DERIVED), "0 to 1", 0.05),
}
_COSTS = Port("float32", ("slices", "height", "width"), "matching cost", 0.005)
_CODES, _FUSED = (Port("float32", (eyes, "code", 1, 1), "features", 0.05) for eyes in (2, 1))
_SHADOW = "shadow_rows", "shadow_columns"  # a thumbnail of the left eye
_LOGS = Port("float32", (3, *_SHADOW), "log(8 + BGR)")

CONTRACTS: dict[str, tuple[PartSpec, ...]] = {
    DEPTH: (PartSpec({"frames": _FRAMES, "levels": Port("int64", ("levels",), "4 px, near to far")}, _DEPTH),),
    LEFT_DEPTH: (
        PartSpec(
            {"frames": _FRAMES, "lowest": Port("float32", (1,), _PX)},
            {"disparity": Port("float32", ("height", "width"), _PX, 0.25)},
        ),
    ),
    COMPLETION: (
        PartSpec(
            {
                "colours": Port("uint8", (*_CELLS, 3), _COLOUR),
                "disparity": Port("float32", _CELLS, _PX),
                "measured": Port("float32", _CELLS, _FLAG),
                "hidden": Port("float32", _CELLS, _FLAG),
            },
            {"completed": Port("float32", _CELLS, _PX, 0.25)},
            on_crops=True,
        ),
    ),
    INPAINTING: (
        PartSpec(
            {
                "views": Port("float32", (2, 3, *_HALF), _COLOUR),
                "unseen": Port("float32", (2, *_HALF), _FLAG),
                "disparity": Port("float32", _CELLS, _PX),
            },
            {"painted": Port("float32", (2, 3, *_HALF), _COLOUR, 2)},
            on_crops=True,
        ),
    ),
    FOLLOWER: (
        PartSpec(
            {"cues": Port("float32", (1, 16, 128, 128), "as `train.models.cues` makes them")},
            {"belief": Port("float32", (2, 128, 128), "0 to 1", 0.05)},
        ),
    ),
    RETOUCHING: (  # of one size, which each such model fixes
        PartSpec(
            {
                "picture": Port("uint8", ("height", "width", 3), _COLOUR),
                "hole": Port("uint8", ("height", "width"), _FLAG),
            },
            {"retouched": Port("float32", ("height", "width", 3), _COLOUR, 2)},
            on_crops=True,
        ),
    ),
    SHADOWS: (
        PartSpec(
            {
                "logs": _LOGS,
                "mask": Port("float32", _SHADOW, _FLAG),
                "disparity": Port("float32", _SHADOW, "half widths"),
                "plate": _LOGS,
                "known": Port("float32", _SHADOW, _FLAG),
            },
            {"gain": Port("float32", (3, *_SHADOW), "added to the logs", 0.02)},
        ),
    ),
    SELF_GUIDED: (PartSpec({"costs": _COSTS}, {"aggregated": _COSTS}),),
    DISPNET: (PartSpec({"frames": _FRAMES, "bounds": Port("float32", (2,), _PX)}, _DEPTH),),
    STEREO_NET: (
        PartSpec({"crops": Port("float32", (2, 3, 128, 128), _COLOUR)}, {"codes": _CODES}),
        PartSpec({"codes": _CODES}, {"fused": _FUSED}),
        PartSpec({"fused": _FUSED}, {"patches": Port("float32", (2, 3, 64, 64), _COLOUR, 2)}),
    ),
}


def conforms(part: PartSpec, contract: PartSpec) -> bool:
    """Whether `part` has the contract's ports, in its order. It may have fixed a size that the contract leaves free."""

    def outline(spec: PartSpec) -> list[tuple[str, str, int]]:
        return [(name, port.dtype, len(port.shape)) for name, port in (*spec.inputs.items(), *spec.outputs.items())]

    return outline(part) == outline(contract)
