"""Draws the model card's picture of fills that no frame showed, from generated rooms: `python docs/fills.py`."""

from pathlib import Path

import cv2
import numpy as np

from engine import StereoEngine
from train.data.rooms.clips import random_clip

CASES = [("orbit", 7104), ("sway", 7106), ("sway", 7111), ("orbit", 7103)]  # floor, edge, wall, and the worst
PANEL = 280, 280

columns = []
with StereoEngine(quality="fast", check_frames=False) as engine:
    for situation, seed in CASES:
        rng = np.random.default_rng(seed)
        clip = random_clip(rng, situation, frames=1)
        frames = np.uint8((clip.views[0] + rng.normal(0, 2, clip.views[0].shape)).round().clip(0, 255))
        engine.reset()
        filled = engine.process(*frames, *clip.object_masks[0]).left
        x, y, width, height = cv2.boundingRect(clip.object_masks[0, 0].view(np.uint8))
        side = min(max(width, height) * 3 // 2, len(filled))
        top, left = np.clip([y + (height - side) // 2, x + (width - side) // 2], 0, np.subtract(filled.shape[:2], side))
        crops = (view[top : top + side, left : left + side] for view in (frames[0], filled, clip.clean_views[0, 0]))
        columns.append(np.vstack([cv2.resize(crop, PANEL, interpolation=cv2.INTER_AREA) for crop in crops]))
cv2.imwrite(str(Path(__file__).with_name("fills.jpg")), np.hstack(columns), [cv2.IMWRITE_JPEG_QUALITY, 88])
