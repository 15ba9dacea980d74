"""Generated inputs on which parts are traced and checked."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from export.format.spec import Port
from export.format.vocabulary import CELL, LANDMARKS_SHAPE, MISSING, PROBE_COUNT, TRACKED_SHAPE, fresh_entry
from export.passes.plan import Value
from train.data.ball import ball_clip, covered
from train.data.scenes import random_object, random_scene

Arrays = dict[str, NDArray[Any]]

_SLOTS, _SOURCE_SHARE = 5, 0.9


def _keyframes(rng: Generator, frames: NDArray[Any], disparity: NDArray[Any], seen: NDArray[Any]) -> Arrays:
    """Keyframes of the same scene from nearly the same place, each of which shows part of the hole."""
    ledger = np.tile(fresh_entry(), (_SLOTS, 1))
    ledger[:, [2, 3, 7]] = rng.normal(0, (0.3, 0.005, 0.005), (_SLOTS, 3))
    ledger[:, 17] = 1 + rng.permutation(_SLOTS)
    grey = 1 + frames[:, ::CELL, ::CELL].mean(3)
    cells = [np.stack([np.where(seen, 1, 0.4) * disparity, grey * np.roll(seen, 5 * k, 2)], 1) for k in range(_SLOTS)]
    thumbnail = np.stack([cv2.resize(frame, TRACKED_SHAPE[::-1]) for frame in frames])
    return {
        "thumbnail": thumbnail,
        "last_grey": np.roll(thumbnail[0, ..., 1], 2, 1),
        "keyframe_greys": np.stack([np.roll(thumbnail[0, ..., 1], 2, 1)] * _SLOTS),
        "keyframe_cells": np.stack(cells),
        "ledger": ledger,
        "slot": np.eye(_SLOTS)[1],
        "last_motion": np.stack([0.0123 * np.eye(4, k=3), np.zeros((4, 4))]),
        "last_moving": np.zeros(LANDMARKS_SHAPE),
        "pose": np.zeros((4, 4)),
    }


def _probes(rng: Generator, frame: NDArray[Any], disparity: NDArray[Any], mask: NDArray[Any]) -> NDArray[Any]:
    y, x = rng.choice(np.argwhere(mask), PROBE_COUNT).T
    return np.c_[x, y, disparity[y, x], rng.random((PROBE_COUNT, 2)) * (99, 1), disparity[y, x], frame[y, x]]


def _scene(rng: Generator, height: int, width: int, levels: int) -> list[Arrays]:
    """An object in front of a scene, by the names of the ports: at full size, at half size, and in cells."""
    thing = random_object(rng, (height // 2, width // 3), (3 * levels, 3.5 * levels), solid=True)
    thing = replace(thing, top=height // 4, left=width / 3)
    pair, masks = covered(random_scene(rng, (height, width), 2 * levels), thing, (height, width))
    disparity, masked = pair.disparity[:, ::CELL, ::CELL], masks[:, ::CELL, ::CELL]
    colours, behind = pair.frames[:, ::CELL, ::CELL], np.where(masked, 0.4 * disparity, disparity)
    wider = [(0, math.ceil(size / _SOURCE_SHARE) - size) for size in (height, width)]
    whole = {
        "frames": pair.frames,
        "disparity": pair.disparity,
        "supplied": pair.disparity[0] * ~masks[1],
        "farthest": np.zeros(1),
        "last_disparity": pair.disparity + rng.normal(0, 2, masks.shape),
        "masks": masks,
        "levels": np.arange(levels)[::-1],
        "scale": np.array([1.5]),
        "threshold": np.array([2.5 * levels]),
        "grid": np.indices((height, width))[::-1] + rng.uniform(-3, 3, (2, 2, height, width)),
        "frame": np.array([height, width]),
        "width": np.array([width]),
        "skipped": np.zeros(1),
        "corner": np.zeros(2),
        "renewal": np.ones(1),
        "wanted": np.array([[0], [1]]),
        "tried": 3.5 * levels - 2 * np.arange(levels),
        "probes": _probes(rng, pair.frames[0], pair.disparity[0], masks[0]),
        "source": np.pad(pair.frames, ((0, 0), *wider, (0, 0)), "reflect"),
        "view": np.array([height / 8, width / 3, height, width]),
    }
    half = {
        **dict.fromkeys(("hole", "unseen", "fresh", "filled"), masks[:, ::2, ::2]),
        "known": ~masks[:, ::2, ::2],
        "source_half": whole["source"][:, ::2, ::2],
        "frames": pair.frames[:, ::2, ::2],
        **dict.fromkeys(("views", "painted", "guide"), pair.frames[:, ::2, ::2].transpose(0, 3, 1, 2)),
    }
    cells = {
        **dict.fromkeys(("colours", "thumbnail"), colours),
        "last_thumbnail": np.where(masked[..., None], 0, colours),
        **dict.fromkeys(("disparity", "observed"), disparity),
        **dict.fromkeys(("completed", "guess", "behind"), behind),
        **dict.fromkeys(("masked", "last_masked", "hidden", "ignored"), masked),
        "source_validity": np.pad(~masks, ((0, 0), *wider))[:, ::CELL, ::CELL],
        "source_disparity": np.pad(pair.disparity, ((0, 0), *wider))[:, ::CELL, ::CELL],
        "confidence": rng.uniform(0.4, 1, masked.shape),
        **dict.fromkeys(("seen", "measured", "validity", "trusted"), ~masked),
        **dict.fromkeys(("front", "moving"), np.zeros(masked.shape)),
        "offset": rng.uniform(0, 1, (2, 6, *masked.shape[1:])) * np.array([9, 0.2, 0.2] * 2)[:, None, None],
        "provenance": masked * rng.integers(1, MISSING + 1, masked.shape),
    }
    return [whole, half, cells, _keyframes(rng, pair.frames, disparity, ~masked)]


def example_inputs(ports: dict[str, Port], height: int, width: int, levels: int, seed: int) -> Arrays:
    """A value for each port: the part of a scene that has its name and its shape, and otherwise noise."""
    if any("rows" in port.shape for port in ports.values()):  # NV12 has no odd sizes
        height, width = height + height % 2, width + width % 2
    rng = np.random.default_rng(seed)
    scene = _scene(rng, height, width, levels)
    sizes = {"rows": height * 3 // 2, "channels": 3, "levels": levels, "slots": _SLOTS}
    for prefix, factor in ("", 1), ("matched_", 1), ("half_", 2), ("new_", CELL), ("source_", _SOURCE_SHARE):
        sizes |= {f"{prefix}height": int(-(-height // factor)), f"{prefix}width": int(-(-width // factor))}
    sizes |= {"pair_rows": -(-height // (2 * CELL)), "pair_columns": -(-width // (2 * CELL))}
    for side, line in ("height", "rows"), ("width", "columns"):
        whole = sizes[f"source_{side}"]
        sizes |= {f"source_half_{side}": -(-whole // 2), f"source_cell_{line}": -(-whole // CELL)}
    for prefix in "cell_", "keyframe_":
        sizes |= {f"{prefix}rows": sizes["new_height"], f"{prefix}columns": sizes["new_width"]}

    def value(name: str, port: Port) -> NDArray[Any]:
        fitting = (arrays[name] for arrays in scene if name in arrays and arrays[name].shape == port.at(sizes))
        return next(fitting, rng.uniform(0, 256 if port.dtype == "uint8" else 1, port.at(sizes)))

    return {name: value(name, port).astype(port.dtype, "C") for name, port in ports.items()}


def example_clip(ports: Mapping[str, Value], length: int) -> list[Arrays]:
    """The first frames of a clip, for the ports of a step or a network. Features are noise, and all else zeros."""
    rng = np.random.default_rng(0)
    pictures = [ports[name].shape[name == "frames" :] for name in ("left", "frames", "mask") if name in ports]
    height, width = pictures[0][:2] if pictures else (1, 1)

    def value(scene: Arrays, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        if name in ("left", "right", "mask"):  # in any packing, which may have more rows and channels, or none
            picture = scene[name][: shape[0], : shape[1]]
            return picture[..., np.arange(shape[2]) % 3] if len(shape) == 3 else np.atleast_3d(picture)[..., 0]
        if name == "levels":
            return np.arange(shape[0])[::-1]
        return scene[name] if name in scene else rng.uniform(0, len(shape) >= 4, shape)

    clip = []
    for frames, masks in islice(ball_clip(shape=(max(height, 48), max(width, 64))), length):
        scene = {"left": frames[0], "right": frames[1], "mask": masks[0], "frames": frames[:, :height, :width]}
        scene |= {"transfer_right": np.ones(1), "bounds": np.array([0, width])}
        clip.append({name: value(scene, name, port.shape).astype(port.dtype, "C") for name, port in ports.items()})
    return clip
