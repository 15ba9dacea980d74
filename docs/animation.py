"""Draws the README's animation from the demo clip: `python docs/animation.py`."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from engine import StereoEngine, demo
from engine.sinks.depth import ColourScale
from engine.sources import read_images

PANEL, EVERY = (256, 192), 2


def captioned(title: str, image: np.ndarray) -> np.ndarray:
    caption = np.full((24, PANEL[0], 3), 255, np.uint8)
    cv2.putText(caption, title, (3, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (40, 40, 40), 1, cv2.LINE_AA)
    column = np.vstack([cv2.resize(image, PANEL, interpolation=cv2.INTER_AREA), caption])
    return np.pad(column, ((0, 0), (1, 1), (0, 0)), constant_values=255)


colours, pictures = ColourScale(), []
with StereoEngine(quality="fast") as engine:
    engine.track(demo.BOX)
    for index, frame in enumerate(read_images(demo.CLIP)):
        result, left = engine.process(*np.hsplit(frame, 2)), np.hsplit(frame, 2)[0].copy()
        if index < 3 * EVERY:
            cv2.rectangle(left, demo.BOX, (0, 0, 255), 4)
        outlines, _ = cv2.findContours(result.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        panels = {
            "in: left eye, picked by a box": cv2.drawContours(left, outlines, -1, (0, 0, 255), 2),
            "out: left eye": result.left,
            "out: right eye": result.right,
            "out: depth": colours(result.disparity, result.left),
        }
        pictures.append(Image.fromarray(np.hstack([captioned(*panel) for panel in panels.items()])[..., ::-1]))
first, *rest = pictures[::EVERY]
first.save(Path(__file__).with_name("result.webp"), save_all=True, append_images=rest, duration=90, quality=70)
