"""Generated inputs on which the shadows' parts are traced and checked."""

import numpy as np

from export.examples import Arrays, example_inputs
from export.format.spec import Port
from export.format.vocabulary import CELL, LEDGER_WIDTH
from train.models.shadow_cues import BLACK

_SCENE = {
    "frames": Port("uint8", (2, "height", "width", 3)),
    "masks": Port("uint8", (2, "height", "width")),
    **dict.fromkeys(("masked", "disparity"), Port("float32", (2, "cell_rows", "cell_columns"))),
    "frame": Port("float32", (2,)),
    "ledger": Port("float32", ("slots", LEDGER_WIDTH)),
    "slot": Port("float32", ("slots",)),
}


def shadow_inputs(ports: dict[str, Port], height: int, width: int, levels: int, seed: int) -> Arrays:
    """A value for each port, from an object whose shadow lies below it and has moved since the keyframes."""
    scene = example_inputs(_SCENE, height, width, levels, seed)
    colours, masks = (scene[name][:, ::CELL, ::CELL] for name in ("frames", "masks"))
    lit, depth = np.log(colours.transpose(0, 3, 1, 2) + BLACK), scene["disparity"] * 2 / width
    gain = np.stack([0.3 * np.roll(masks[0] > 0, (5, 9), (0, 1))] * 3)
    thumbnails = np.concatenate([lit - gain, masks[:, None] > 0, depth[:, None]], 1)
    earlier = [np.roll(np.concatenate([thumbnails[0], gain]), slot // 3, 2) for slot in range(len(scene["slot"]))]
    small = {"colours": colours, "thumbnails": thumbnails, "keyframe_shadows": np.stack(earlier), "gain": gain}
    small |= {"logs": thumbnails[0, :3], "mask": masks[0] > 0, "plate": lit[0], "known": masks[1] == 0}
    small |= {"earlier": 2 * gain, "weight": 2.0 * (masks[1] == 0)}
    if "logs" in ports:  # the network takes the left thumbnail's disparity, and not both eyes' cells
        small["disparity"] = depth[0]
    return {name: (scene | small)[name].astype(port.dtype, "C") for name, port in ports.items()}
