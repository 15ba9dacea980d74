"""What the segmenter and the detector make of one view: outlines, corrections and newcomers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np

from engine.frame import Box
from engine.masks.objects.follower import Follower, Found, Mask, box_mask
from engine.masks.objects.target import View
from engine.masks.objects.things import Pick, Thing
from engine.segment import Advisers
from export.format import track as at

Sighting: TypeAlias = tuple[Thing, Mask]

_SLACK = 0.04  # of its size: how far beyond the follower's box an object is sought
_AGREED = 0.5  # overlap, under which an outline is taken for another thing's
_IN_THE_CLEAR = 0.85  # of an object must be seen for a correction, which would else forget the rest
_SAME_BOX, _COVERED_BOX = 0.4, 0.8  # overlaps of a detection with a followed object
_PATIENCE = 10  # looks of the detector, after which what it no longer finds is let go


def _overlap(first: Mask, second: Mask) -> float:
    return cv2.countNonZero(first & second) / max(cv2.countNonZero(first | second), 1)


def _boxed(mask: Mask) -> Mask:
    return box_mask(cv2.boundingRect(mask), mask.shape)


class Review:
    """Of one `view`. `numbers` gives a new object its number."""

    def __init__(self, follower: Follower, advisers: Advisers, view: View, numbers: Callable[[], int]) -> None:
        self._follower, self._advisers, self._view, self._numbers = follower, advisers, view, numbers

    def pick(self, pick: Pick, with_segmenter: bool) -> Sighting:
        found = self._outlined(pick.box) if with_segmenter and pick.outlined else None
        if found is None and pick.box[2]:
            found = self._follower.from_box(self._view, pick.box)
        target, mask = found or self._follower.from_point(self._view, pick.box[:2])
        return Thing(pick.number, target, pick.outlined), mask

    def revise(self, sightings: Sequence[Sighting], corrects: bool) -> list[Sighting]:
        """With what the detector finds. Only if it `corrects` are outlines drawn anew with no special cause."""
        detections, revised = self._advisers.detect(self._view.picture), []
        boxes = [box_mask(detection.box, self._view.disparity.shape) for detection in detections]
        unclaimed = set(range(len(detections)))
        for thing, mask in sightings:
            boxed = _boxed(mask)
            overlap, index = max(((_overlap(boxed, boxes[i]), i) for i in unclaimed), default=(0.0, 0))
            if overlap > _SAME_BOX:
                unclaimed.remove(index)
                thing = replace(thing, unconfirmed=0)
                if corrects or overlap < _COVERED_BOX:
                    thing, mask = _adopt(thing, mask, self._outlined(detections[index].box, thing))
            elif thing.name and thing.unconfirmed >= _PATIENCE:
                continue
            elif thing.name:
                thing = replace(thing, unconfirmed=thing.unconfirmed + 1)
            elif corrects and thing.outlined:
                thing, mask = self._corrected(thing, mask)
            revised.append((thing, mask))
        for index in sorted(unclaimed):
            name, box = detections[index]
            if boxes[index].any():
                target, mask = self._outlined(box) or self._follower.from_box(self._view, box)
                revised.append((Thing(self._numbers(), target, True, name), mask))
        return revised

    def _corrected(self, thing: Thing, mask: Mask) -> Sighting:
        if thing.target.track[at.SEEN] < _IN_THE_CLEAR or not mask.any():
            return thing, mask
        x, y, width, height = cv2.boundingRect(mask)
        box = x - _SLACK * width, y - _SLACK * height, (1 + 2 * _SLACK) * width, (1 + 2 * _SLACK) * height
        found = self._outlined(box, thing)
        return _adopt(thing, mask, found if found and _overlap(found.mask, mask) > _AGREED else None)

    def _outlined(self, box: Box, thing: Thing | None = None) -> Found | None:
        mask = self._advisers.outline(self._view.picture, box)
        if mask is None or not mask.any():
            return None
        return self._follower.from_mask(self._view, mask.view(np.uint8), thing.target if thing else None)


def _adopt(thing: Thing, mask: Mask, found: Found | None) -> Sighting:
    """In this view both masks go, since either may have missed a part."""
    return (replace(thing, target=found.target), mask | found.mask) if found else (thing, mask)
