"""What the segmenter and the detector make of one view: outlines, corrections and newcomers."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.frame import Box
from engine.masks.objects.follower import Follower, Found, Mask, Point, box_mask
from engine.masks.objects.target import View
from engine.masks.objects.things import Pick, Thing
from engine.segment import Advisers
from export.format import track as at

Sighting: TypeAlias = tuple[Thing, Mask]

_SLACK = 0.04  # of its size: how far beyond the follower's box an object is sought
_AGREED = 0.4  # overlap, under which an outline is taken for another thing's
_IN_THE_CLEAR = 0.85  # of an object must be seen to follow a new outline, which knows nothing of the rest
_SAME_BOX, _CLOSE_BOX = 0.3, 0.7  # overlaps of a detection with a followed object
_UNCOVERED = 0.02  # of a detection may lie outside the box of its object, before that is outlined anew
_DEEPEST, _MOSTLY = 0.3, 0.7  # one thing spans this share of its disparity, for this share of its mask
_STRIP = 0.08  # of a detection
_SPECK_PX = 20  # a smaller box is taken whole
_PATIENCE = 10  # looks of the detector, after which what it no longer finds is let go


def _overlap(first: Mask, second: Mask) -> float:
    return cv2.countNonZero(first & second) / max(cv2.countNonZero(first | second), 1)


def _around(mask: Mask) -> Box:
    x, y, width, height = cv2.boundingRect(mask)
    return x - _SLACK * width, y - _SLACK * height, (1 + 2 * _SLACK) * width, (1 + 2 * _SLACK) * height


def _strips(box: Box, inner: Sequence[float]) -> Iterator[Box]:
    """Where `box` reaches well beyond `inner`: a strip along that side, which goes as far again into it."""
    for axis in 0, 1:
        start, size = box[axis], box[axis + 2]
        before, after = inner[axis] - start, start + size - inner[axis] - inner[axis + 2]
        for gap, first in (before, start), (after, start + size - 2 * after):
            if max(_STRIP * size, _SPECK_PX / 2) < gap < size / 2:
                yield (first, box[1], 2 * gap, box[3]) if axis == 0 else (box[0], first, box[2], 2 * gap)


def _patience(thing: Thing) -> int:
    """Little for a speck, which the follower soon mistakes for what is around it."""
    return _PATIENCE if (box := thing.report.box) and min(box[2:]) > _SPECK_PX else 1


class Review:
    """Of one `view`. `numbers` gives a new object its number."""

    def __init__(self, follower: Follower, advisers: Advisers, view: View, numbers: Callable[[], int]) -> None:
        self._follower, self._advisers, self._view, self._numbers = follower, advisers, view, numbers

    def pick(self, pick: Pick, with_segmenter: bool) -> Sighting:
        is_outlined, point = with_segmenter and pick.outlined, None if pick.box[2] else pick.box[:2]
        found = self._outlined(pick.box) if is_outlined else None
        if (
            found and point and not self._is_one_thing(found.mask, point)
        ):  # the follower, which sees depth, knows better
            rough = self._follower.from_point(self._view, point)
            found = (self._outlined(_around(rough.mask)) or rough) if rough.mask.any() else found
        if found is None:
            found = (
                self._follower.from_point(self._view, point) if point else self._follower.from_box(self._view, pick.box)
            )
        return Thing(pick.number, found.target, pick.outlined), found.mask

    def _is_one_thing(self, mask: Mask, point: Point) -> bool:
        """Whether most of `mask` is at about the depth of `point`."""
        disparity = self._view.disparity
        near = box_mask((point[0] - 4, point[1] - 4, 8, 8), disparity.shape)
        level = cv2.mean(disparity, near)[0]
        return bool(np.mean(np.abs(disparity[mask > 0] - level) < _DEEPEST * abs(level) + 1) > _MOSTLY)

    def revise(self, sightings: Sequence[Sighting], due: Container[int], hurried: bool = False) -> list[Sighting]:
        """With what the detector finds, and new outlines for the objects whose numbers are `due`.

        Newcomers and objects that the detector disagrees with get one too, unless it is `hurried`.
        """
        shape, revised = self._view.disparity.shape, []
        unclaimed = {
            detection: box_mask(detection.box, shape) for detection in self._advisers.detect(self._view.picture)
        }
        for thing, mask in sightings:
            corrects = thing.number in due
            if thing.name is None:
                revised.append(self._corrected(thing, mask) if corrects and thing.outlined else (thing, mask))
                continue
            boxed = box_mask(cv2.boundingRect(mask), shape)
            overlap, detection = max(
                ((_overlap(boxed, area), each) for each, area in unclaimed.items()), default=(0, None)
            )
            if detection and overlap > _SAME_BOX:
                area, thing = unclaimed.pop(detection), replace(thing, unconfirmed=0)
                is_off = not hurried and (overlap < _CLOSE_BOX or area[boxed == 0].sum() > _UNCOVERED * area.sum())
                sighting = _adopt(thing, mask, self._outlined(detection.box, thing) if corrects or is_off else None)
                revised.append(sighting if hurried else self._with_the_rest(sighting, detection.box))
            elif thing.unconfirmed < _patience(thing):
                revised.append((replace(thing, unconfirmed=thing.unconfirmed + 1), mask))
        for name, box in (detection for detection, area in unclaimed.items() if area.any()):
            target, mask = (None if hurried else self._outlined(box)) or self._follower.from_box(self._view, box)
            sighting = Thing(self._numbers(), target, True, name), mask
            revised.append(sighting if hurried else self._with_the_rest(sighting, box))
        return revised

    def _with_the_rest(self, sighting: Sighting, box: Box) -> Sighting:
        """The detector may take two things for one. What the outline leaves of its `box` goes too, in this view."""
        thing, mask = sighting
        for strip in _strips(box, cv2.boundingRect(mask)):
            if (rest := self._advisers.outline(self._view.picture, strip)) is not None:
                mask = mask | rest
        return thing, mask

    def _corrected(self, thing: Thing, mask: Mask) -> Sighting:
        found = self._outlined(_around(mask), thing) if mask.any() else None
        if found is None or _overlap(found.mask, mask) < _AGREED:
            return thing, mask
        return _adopt(thing, mask, found) if thing.target.track[at.SEEN] > _IN_THE_CLEAR else (thing, mask | found.mask)

    def _outlined(self, box: Box, thing: Thing | None = None) -> Found | None:
        boxed = box_mask(box, self._view.disparity.shape) > 0  # empty in a raw frame's border, which the view lacks
        if box[2] and (max(box[2:]) < _SPECK_PX or not boxed.any()):
            mask: NDArray[np.bool_] | None = boxed
        else:
            mask = self._advisers.outline(self._view.picture, box)
        if mask is None or not mask.any():
            return None
        return self._follower.from_mask(self._view, mask.view(np.uint8), thing.target if thing else None)


def _adopt(thing: Thing, mask: Mask, found: Found | None) -> Sighting:
    """In this view both masks go, since either may have missed a part."""
    return (replace(thing, target=found.target), mask | found.mask) if found else (thing, mask)
