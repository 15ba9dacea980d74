"""A rendered clip to try things on: a vase on a desk, a head that sways, and a hand that passes in front."""

from pathlib import Path

import numpy as np

from calibration import Rig

CLIP = Path(__file__).with_name("room.mp4")  # side by side
SIZE, FOCAL, BASELINE = (640, 480), 420.0, 0.064  # px of one eye, px, and metres
BOX = 259, 172, 110, 143  # around the vase, in the first left view


def rig() -> Rig:
    matrix = np.array([[FOCAL, 0, (SIZE[0] - 1) / 2], [0, FOCAL, (SIZE[1] - 1) / 2], [0, 0, 1]])
    return Rig.from_arrays(matrix, None, matrix, None, np.eye(3), [-BASELINE, 0, 0], size=SIZE, unit="m")
