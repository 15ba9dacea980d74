"""A detector and a segmenter of your own. These find green screens; put your networks in their places.

python examples/own_segmenter.py side_by_side.mp4 clean/
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from engine import StereoEngine
from engine.sources import open_files

Box = tuple[float, float, float, float]  # x, y, width, height


def is_green(picture: NDArray[np.uint8]) -> NDArray[np.bool_]:
    hue, saturation, value = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV))
    return (hue > 45) & (hue < 75) & (saturation > 120) & (value > 50)


class Detector:
    names = ("screen",)

    def __call__(self, picture: NDArray[np.uint8]) -> list[tuple[str, Box]]:
        pieces = cv2.connectedComponentsWithStats(is_green(picture).view(np.uint8))[2][1:].tolist()
        return [("screen", (x, y, width, height)) for x, y, width, height, area in pieces if area > 100]


def segment(picture: NDArray[np.uint8], box: Box) -> NDArray[np.bool_]:
    """The object in `box`. Threshold a network's probabilities to get this."""
    x, y, width, height = box
    rows, columns = np.indices(picture.shape[:2])
    return is_green(picture) & (columns >= x) & (columns < x + width) & (rows >= y) & (rows < y + height)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("clip", type=Path)
parser.add_argument("folder", type=Path)
args = parser.parse_args()

args.folder.mkdir(parents=True, exist_ok=True)
with StereoEngine(remove="screen", detector=Detector(), segmenter=segment) as engine:
    # With `live=True` they would run beside the stream, and the follower would bridge the time that they take.
    for result in engine.stream(open_files([args.clip]).frames):
        cv2.imwrite(str(args.folder / f"{result.index:06d}.png"), np.hstack([result.left, result.right]))
