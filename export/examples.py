"""Generated inputs on which stages are traced and checked."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from export.bundle import Port
from export.vocabulary import RECORD_CELL
from train.data.demo import covered
from train.data.scenes import random_object, random_scene
from train.models.recall import INVENTED, REVEALED, SEEN

Arrays = dict[str, NDArray[Any]]

_KEYFRAMES = 5


def _scene(rng: Generator, height: int, width: int, levels: int) -> Arrays:
    """An object in front of a scene, and a plate of noise that is nearly in line with it."""
    thing = random_object(rng, (height // 2, width // 3), (3 * levels, 3.5 * levels), solid=True)
    thing = replace(thing, top=height // 4, left=width / 3)
    pair, masks = covered(random_scene(rng, (height, width), 2 * levels), thing, (height, width))
    disparity, hidden = (array[:, ::RECORD_CELL, ::RECORD_CELL] for array in (pair.disparity, masks))
    (_, rows, columns), glance = hidden.shape, pair.frames[:, ::4, ::4]
    return {
        "frames": pair.frames,
        "disparity": pair.disparity,
        "last_disparity": pair.disparity + rng.normal(0, 2, masks.shape),
        "glance": glance,
        "last_glance": np.where(masks[:, ::4, ::4, None], 0, glance),
        "masks": masks,
        "levels": np.arange(levels)[::-1],
        "shaky": np.zeros(1),
        "scale": np.array([1.5]),
        "threshold": np.array([2.5 * levels]),
        "grid": np.indices((height, width))[::-1] + rng.uniform(-3, 3, (2, 2, height, width)),
        "record": np.stack([disparity, np.where(hidden, 0, SEEN)], -1),
        "guess": np.where(hidden, 0.5 * disparity, disparity)[..., None],
        "recollection": np.stack(
            [disparity, rng.choice([0, INVENTED, REVEALED, SEEN], hidden.shape), np.ones(hidden.shape)], -1
        ),
        "archive": rng.integers(4, size=(2, _KEYFRAMES * (rows + 2), columns + 3, 2)),
        "motions": np.eye(4) + rng.normal(0, 1e-4, (2, _KEYFRAMES, 4, 4)),
        "keyframes": np.array([np.arange(_KEYFRAMES), np.ones(_KEYFRAMES), height * np.arange(1, _KEYFRAMES + 1)]),
    }


def example_inputs(ports: dict[str, Port], height: int, width: int, levels: int, seed: int) -> Arrays:
    """A value for each port: part of a scene where the name says so, and otherwise noise."""
    if any("rows" in port.shape for port in ports.values()):  # NV12 has no odd sizes
        height, width = height + height % 2, width + width % 2
    rng = np.random.default_rng(seed)
    scene = _scene(rng, height, width, levels)
    sizes = {"rows": height * 3 // 2, "channels": 3}
    for prefix, scale in ("", 1), ("matched_", 1), ("new_", 2 / 3), ("source_", 1.1):
        sizes |= {f"{prefix}height": int(scale * height), f"{prefix}width": int(scale * width)}

    def noise(port: Port) -> NDArray[Any]:
        return rng.uniform(0, 256 if port.dtype == "uint8" else 1, port.at(sizes))

    return {
        name: (scene[name] if name in scene else noise(port)).astype(port.dtype, "C") for name, port in ports.items()
    }
