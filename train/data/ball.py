"""A generated clip of a ball that is to be removed, for checks. Needs no PyTorch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from train.data.scenes import Layer, Pair, random_scene, render
from train.data.textures import Shape

_BALL_COLOURS = (40, 40, 255), (255, 255, 255), (255, 110, 0), (255, 255, 255), (0, 220, 255), (255, 255, 255)


def covered(scene: list[Layer], thing: Layer, shape: Shape, camera: float = 0.0) -> tuple[Pair, NDArray[np.bool_]]:
    """The scene with `thing` in front of it, and both eyes' masks of `thing`."""
    return render([*scene, thing], shape, camera), np.isfinite(render([thing], shape, camera).disparity)


def _beach_ball(radius: int, disparity: float) -> Layer:
    y, x = np.indices((2 * radius + 3,) * 2) / radius - (1 + 1 / radius)
    bulge = np.sqrt(np.maximum(1 - x**2 - y**2, 0))
    gore = (np.arctan2(y + 0.3, x + 0.2) / np.pi * 3 + 3).astype(int) % len(_BALL_COLOURS)
    texture = np.array(_BALL_COLOURS)[gore] * (0.6 + 0.4 * bulge[..., None])
    coverage = np.clip((1 - np.hypot(x, y)) * radius, 0, 1)
    texture, coverage, relief = (a.astype(np.float32) for a in (texture, coverage, disparity * (1 + 0.05 * bulge)))
    return Layer(texture, coverage, relief, 0, 0.0)


def ball_clip(
    length: int = 90, shape: Shape = (480, 640), seed: int = 1
) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.bool_]]]:
    """Frames (2, H, W, 3) and masks (2, H, W): the camera slides sideways while a ball crosses the view."""
    rng = np.random.default_rng(seed)
    height, width = shape
    scene = random_scene(rng, shape, width / 16, margin=width // 16)
    thing = _beach_ball(height // 6, width / 9)
    for phase in np.linspace(0, 1, length).tolist():
        moved = replace(thing, top=int(height * (0.35 + 0.1 * np.sin(6 * phase))), left=width * (0.68 - 0.42 * phase))
        pair, masks = covered(scene, moved, shape, camera=phase - 0.5)
        yield pair.frames, masks
