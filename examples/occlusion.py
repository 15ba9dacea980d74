"""A virtual ball where a real vase stood, hidden by the hand that passes in front.

    python examples/occlusion.py OUT.mp4

A renderer would load `depth_buffer` into its own, and draw as usual. This one is a few lines of NumPy.
"""

import sys

import cv2
import numpy as np
from numpy.typing import NDArray

from engine import StereoEngine, StereoResult, demo

NEAR, FAR, RADIUS = 0.1, 20.0, 0.08  # metres
COLOUR = np.array([40, 130, 255])  # BGR


def where_it_stood(result: StereoResult) -> NDArray[np.float64]:
    """The middle of the removed object, in the left camera's metres."""
    assert result.rectification
    return np.median(result.rectification.points(result.observed_disparity)[result.mask], axis=0).astype(np.float64)


def draw_ball(view: NDArray[np.uint8], buffer: NDArray[np.float32], centre: NDArray[np.float64]) -> None:
    """Casts each pixel's ray at a ball, and paints those that pass the depth test."""
    height, width = buffer.shape
    y, x = np.indices(buffer.shape)
    rays = np.dstack([(x - (width - 1) / 2) / demo.FOCAL, (y - (height - 1) / 2) / demo.FOCAL, np.ones(x.shape)])
    along, length = rays @ centre, np.square(rays).sum(2)
    reach = along**2 - length * (centre @ centre - RADIUS**2)
    z = (along - np.sqrt(reach.clip(0))) / length
    shown = (reach > 0) & ((1 / NEAR - 1 / z) / (1 / NEAR - 1 / FAR) < buffer)
    normals = (rays[shown] * z[shown, None] - centre) / RADIUS
    view[shown] = COLOUR * (0.35 + 0.65 * (normals @ [-0.4, -0.6, -0.69]).clip(0, 1))[:, None]


clip, centre = cv2.VideoCapture(str(demo.CLIP)), np.zeros(3)
out = cv2.VideoWriter(sys.argv[1], cv2.VideoWriter.fourcc(*"mp4v"), 24, (2 * demo.SIZE[0], demo.SIZE[1]))
with StereoEngine(rig=demo.rig(), geometry="camera") as engine:
    engine.track(demo.BOX)
    while (frame := clip.read()[1]) is not None:
        result = engine.process(*np.hsplit(frame, 2))
        # A headset would anchor the ball in the world once. This clip has no poses, so the ball follows the vase.
        if result.mask.sum() > demo.BOX[2] * demo.BOX[3] / 2:
            centre = where_it_stood(result)
        views = np.array([result.left, result.right])
        for view, buffer, eye in zip(views, result.depth_buffer(NEAR, FAR), (0, demo.BASELINE), strict=True):
            draw_ball(view, buffer, centre - [eye, 0, 0])
        out.write(np.hstack(list(views)))
out.release()
