"""The follower on the host: for the frame in which an object is picked, and for frames that are not the present."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.backends.cpu.onnxruntime import onnxruntime_loader
from engine.backends.cpu.runner import CpuRunner
from engine.depth.resizer import number
from engine.frame import Box
from engine.masks.objects import target as parts
from engine.masks.objects.target import Target, View
from export.format import track as at
from export.format.bundle import Bundle

Mask: TypeAlias = NDArray[np.uint8]
Point: TypeAlias = tuple[float, float]

_POINT_SHARE = 0.26  # of the frame's width: the size at which a point's object is first sought
_BOX_PASSES, _POINT_PASSES = 2, 5  # of the network; each starts from the last one's mask, and the window follows that
_SLACK = np.ones((7, 7), np.uint8)  # by which a box may be too tight, in the crop
_CONVINCING, _PLAIN = 0.08, 3.0  # of a box must be found; grey levels of deviation


class Found(NamedTuple):
    """An object in one view."""

    target: Target
    mask: Mask


class Follower:
    def __init__(self, bundle: Bundle) -> None:
        bundle = bundle.in_precision("fp32")
        self._ops = CpuRunner("follower", bundle, onnxruntime_loader(bundle))

    def follow(self, view: View, target: Target) -> Found:
        return Found(*parts.follow(self._ops, view, target))

    def mask(self, view: View, target: Target) -> Mask:
        """Of the whole object, in the view into which it was last followed."""
        return parts.draw(self._ops, view, target, target.whole)

    def from_box(self, view: View, box: Box) -> Found:
        """All of the box, if it holds one colour or nothing is found in it."""
        boxed = box_mask(box, view.disparity.shape)
        if boxed.any() and cv2.meanStdDev(view.picture, mask=boxed)[1].max() < _PLAIN:
            return self.from_mask(view, boxed)
        found = self._prompted(view, box, box, _BOX_PASSES)
        return found if cv2.countNonZero(found.mask) >= _CONVINCING * boxed.sum() else self.from_mask(view, boxed)

    def from_point(self, view: View, point: Point) -> Found:
        side = _POINT_SHARE * view.disparity.shape[1]
        return self._prompted(
            view, (*point, 0, 0), (point[0] - side / 2, point[1] - side / 2, side, side), _POINT_PASSES
        )

    def from_mask(self, view: View, mask: Mask, last: Target | None = None) -> Found:
        """For an outline that is to be relied on, and is not empty. The object goes on moving as `last` did."""
        x, y, width, height = box = cv2.boundingRect(mask)
        whole = cv2.resize(mask[y : y + height, x : x + width].astype(np.float32), at.SHAPES["whole"])
        seed = _seed(box, whole)
        seed.track[at.SURE] = 1
        aimed, crop = parts.aim(self._ops, view, seed)
        target = parts.learn(self._ops, aimed, crop, np.stack([aimed.whole, np.zeros_like(aimed.whole)]))[0]
        if last is not None:
            target.track[at.MOTION] = last.track[at.MOTION]
        return Found(target, mask)

    def _prompted(self, view: View, prompt: Box, start: Box, passes: int) -> Found:
        """`prompt` is a box, or a point if it has no size. The first window is that of an object that fills `start`."""
        ops, is_box, corners = self._ops, prompt[2] > 0, np.cumsum(np.reshape(prompt, (2, 2)), axis=0)
        target = _seed(start, parts.NO_HINT)
        for index in range(passes):
            aimed, crop = parts.aim(ops, view, target)
            centre, size = aimed.track[at.WINDOW].reshape(2, 2)
            within = ((corners - centre) / size).astype(np.float32)
            guess, hint = ops.run("prompt", corners=within, is_box=number(ops, is_box)).values()
            if index == 0:  # its colours and depth are first learned from the guess
                marked = aimed._replace(whole=np.float32(is_box) * (hint > 0))
                rough = parts.learn(ops, marked, crop, np.stack([guess, np.ones_like(guess)]))[0]
                if not rough.track.any():  # the guess is outside the view, so it is lost and has no window
                    return Found(Target.blank(), np.zeros(view.disparity.shape, np.uint8))
                aimed = rough._replace(whole=guess)
            belief = parts.judge(ops, view, aimed, crop, hint)
            belief[0] *= cv2.dilate(hint, _SLACK) >= 0  # which is all of the window, for a point
            belief[1] = 0  # nothing is known yet of what is hidden
            target, shown = parts.learn(ops, aimed._replace(palette=Target.blank().palette), crop, belief)
        return Found(target, parts.draw(ops, view, target, shown))


def _seed(box: Sequence[float], whole: NDArray[np.generic]) -> Target:
    x, y, width, height = box
    target = Target.blank()._replace(whole=whole)
    target.track[at.WINDOW] = x + width / 2, y + height / 2, width, height
    target.track[at.BOX], target.track[at.LIFE] = (x, y, x + width, y + height), 1
    return target


def box_mask(box: Sequence[float], shape: tuple[int, ...]) -> Mask:
    (left, top), (right, bottom) = np.cumsum(np.reshape(box, (2, 2)), axis=0).clip(0)
    mask = np.zeros(shape, np.uint8)
    mask[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = 1
    return mask


def turned(target: Target) -> Target:
    """For following it backwards in time."""
    track = target.track.copy()
    track[at.MOTION] *= -1
    return target._replace(track=track)
