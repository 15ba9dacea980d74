"""Magenta things that move before a grey scene, and a segmenter and a detector that know them by their colour."""

from functools import cache

import cv2
import numpy as np

from tests.engine.things import Thing, backdrop


@cache
def shot(*places, **looks):
    """The frames, and the masks of each thing, which is at an (x, y)."""
    frames, masks = backdrop(), []
    for x, y in places:
        frames, mask = Thing(x, y, 30, **looks).over(frames)
        masks.append(mask)
    return frames, masks


def box_of(masks):
    return cv2.boundingRect(masks[0].view(np.uint8))


def _pieces(picture):
    red, green, blue = np.moveaxis(picture.astype(int), 2, 0)
    return cv2.connectedComponentsWithStats((np.minimum(red, blue) - green > 60).view(np.uint8))[1:3]


def segmenter(picture, box):
    labels = _pieces(picture)[0]
    return (labels == labels[int(box[1] + box[3] / 2), int(box[0] + box[2] / 2)]) & (labels > 0)


class Detector:
    """It overlooks what is left of `start`. `before` is called at the start of each look."""

    names = "Plum", "pear"

    def __init__(self, start=0, before=lambda: None):
        self.start, self.before = start, before

    def __call__(self, picture):
        self.before()
        return [("Plum", stats[:4]) for stats in _pieces(picture)[1][1:] if stats[0] >= self.start]
