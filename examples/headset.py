"""Passthrough with the wearer's hands removed: RGBA frames, a rig, and a pose for each frame.

    python examples/headset.py

`passthrough` simulates a headset. Put your runtime's cameras, calibration and poses in its place.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration import Rig
from engine import StereoEngine, StereoFrame

WIDTH, HEIGHT, FOCAL = 320, 240, 200  # px
BASELINE, WALL, HAND = 0.06, 2.0, 0.4  # metres
FRAMES, RATE, STEP = 12, 72, 0.04  # the head moves right by STEP metres a frame
PAINT, SKIN = np.array([[64, 64, 64, 128], [160, 110, 80, 170]], np.uint8)

OPENXR_TO_OPENCV = np.diag([1.0, -1, -1, 1])
"""OpenXR's cameras look along -z with y up, and OpenCV's along +z with y down."""


def texture(height: int, width: int, seed: int) -> NDArray[np.uint8]:
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 5, width // 5, 3), np.uint8)
    return np.asarray(cv2.cvtColor(cv2.resize(coarse, (width, height)), cv2.COLOR_RGB2RGBA))


def passthrough() -> Iterator[StereoFrame]:
    """A head that slides along a wall, with a hand held in front of it."""
    wall, hand = texture(HEIGHT, 2 * WIDTH, seed=0) // 2 + PAINT, texture(80, 60, seed=1) // 3 + SKIN
    for index in range(FRAMES):
        head = index * STEP
        eyes = []
        for eye in 0, BASELINE:
            view = np.roll(wall, -round(FOCAL * (head + eye) / WALL), axis=1)[:, :WIDTH]
            x = WIDTH // 2 - round(FOCAL * eye / HAND)
            view[100:180, x : x + 60] = hand
            eyes.append(view)
        left_camera_to_world = np.eye(4)  # as OpenXR gives it
        left_camera_to_world[0, 3] = head
        yield StereoFrame(eyes[0], eyes[1], pose=left_camera_to_world @ OPENXR_TO_OPENCV, timestamp=index / RATE)


matrix = np.array([[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]])
rig = Rig.from_arrays(matrix, None, matrix, None, np.eye(3), [-BASELINE, 0, 0], size=(WIDTH, HEIGHT), unit="m")

# With geometry="camera" the views line up with the raw frames, so the compositor undistorts them as it always does.
with StereoEngine(rig=rig, remove_nearer_than=0.6, pixel_format="rgba", geometry="camera") as engine:
    engine.warmup((WIDTH, HEIGHT))
    for result in engine.stream(passthrough()):  # with real cameras, pass live=True to drop frames that are late
        behind = np.median(result.points()[result.mask, 2])
        print(f"{result.timestamp:.3f} s: removed {result.mask.mean():.1%} of the view, from a wall at {behind:.2f} m")
