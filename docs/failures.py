"""Draws the model card's picture of hard cases, from generated scenes: `python docs/failures.py`."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from engine import StereoEngine
from train.data.ball import covered
from train.data.hazards import clutter, in_harsh_light, street
from train.data.scenes import random_object, random_scene, render

SHAPE, NEAREST = (360, 480), 64


def coloured(disparity: np.ndarray) -> np.ndarray:
    return cv2.applyColorMap(cv2.convertScaleAbs(disparity, alpha=255 / NEAREST), cv2.COLORMAP_TURBO)


rng, rows = np.random.default_rng(3), []
fast, best = (StereoEngine(quality=quality, check_frames=False) for quality in ("fast", "best"))
outdoors = [in_harsh_light(rng, layer) for layer in street(rng, SHAPE, NEAREST)]
for layers in outdoors, random_scene(rng, SHAPE, 40) + clutter(rng, SHAPE, NEAREST):
    pair = render(layers, SHAPE)
    answers = (engine.process(*pair.frames).disparity for engine in (fast, best))
    rows.append([pair.frames[0], *map(coloured, (pair.disparity[0], *answers))])
scene = random_scene(rng, SHAPE, 30)
pair, masks = covered(scene, replace(random_object(rng, (220, 220), (50, 55), solid=True), top=70, left=130), SHAPE)
fills = (engine.process(*pair.frames, *masks).left for engine in (fast, best))
rows.append([pair.frames[0], render(scene, SHAPE).frames[0], *fills])
picture = np.vstack(
    [np.hstack([cv2.resize(panel, (280, 210), interpolation=cv2.INTER_AREA) for panel in row]) for row in rows]
)
cv2.imwrite(str(Path(__file__).with_name("failures.jpg")), picture)
