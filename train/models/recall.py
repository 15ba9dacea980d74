"""The background plate: finding, for each hidden point, the best earlier view of it.

A *record* describes a frame in cells of 4 px, as two channels: the disparity of what is shown there, and its grade.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from train.models.imaging import SAME_SURFACE_PX, dilate, magnify, shrink_mask
from train.models.layers import enlarge

CELL = 4
# Grades, worst first. Zero is nothing at all.
INVENTED, RECALLED, SEEN = 1.0, 2.0, 3.0
REVEALED = 1.5  # by the other eye, now. No record holds this grade, since it rests on a guess at the depth
_CLEARANCE_PX, _CLEARANCE_SHARE = 1.5, 0.04  # by which a remembered point must lie behind the object
_RIM_CELLS = 2  # around a remembered object, where the matcher may have given it the background's depth
_PASSER_BY_PX = 3.0  # by which one stands out from what it passes
_INERTIA = 0.8  # of a remembered guess at disparity, against this frame's


class Recollection(NamedTuple):
    """Each is (2, C, h, w), in cells."""

    disparity: Tensor
    grade: Tensor
    shift: Tensor  # (x, y) in px, from a point in this frame to the same point in its keyframe
    keyframe: Tensor  # the index of that keyframe


class _Sightings(NamedTuple):
    """What each of K keyframes shows where each cell was. Each is (2, K, h, w)."""

    x: Tensor  # in the keyframe's cells, as is y
    y: Tensor
    disparity: Tensor  # as it would be now
    grade: Tensor


class _Object(NamedTuple):
    """Each is (2, 1, h, w)."""

    limit: Tensor  # the disparity from which something remembered is taken for it
    hidden: Tensor
    stands_out: Tensor  # 1 where it is clearly nearer than its background


def _centres(count: int, device: torch.device) -> Tensor:
    """Of so many cells in a line, in px."""
    return CELL * torch.arange(count, device=device).float() + (CELL - 1) / 2


def _look_up(archive: Tensor, motions: Tensor, x: Tensor, y: Tensor, disparity: Tensor) -> _Sightings:
    """For the points with this `disparity` at columns `x` and rows `y`. `motions` leads to the keyframes' cells."""
    count, terms = motions.shape[1], motions[..., None, None]
    rows, columns = archive.shape[1] // count, archive.shape[2]
    x, y, depth = (
        terms[:, :, i, 2] * disparity + (terms[:, :, i, 0] * x + (terms[:, :, i, 1] * y + terms[:, :, i, 3]))
        for i in (0, 1, 3)
    )
    depth = depth.clamp(min=1e-3)
    x, y = x / depth, y / depth
    column, row = (x.clamp(0, columns - 1).floor(), y.clamp(0, rows - 1).floor())
    inside = torch.maximum((x - column - 0.5).abs(), (y - row - 0.5).abs()) < 1
    starts = torch.arange(count, device=x.device).float()[:, None, None] * rows
    index = (((row + starts) * columns + column) * 2).long().flatten(1)  # exact, since the plate's size is bounded
    then, grade = (archive.flatten(1).gather(1, channel).view_as(x) for channel in (index, index + 1))
    return _Sightings(x, y, then * depth, grade * inside)


def _without_object(seen: _Sightings, thing: _Object, rim: int) -> Tensor:
    """The grades, with nothing for what was seen as near as the object, nor for `rim` cells around such a thing."""
    direct = (seen.grade == SEEN).float()
    is_object = direct * (seen.disparity >= thing.limit) * thing.hidden
    return seen.grade * (1 - torch.maximum(is_object, direct * dilate(is_object * thing.stands_out, rim)))


def _merit(grade: Tensor, ranks: Tensor) -> Tensor:
    """The best grade, and then the newest, as the likeliest to be still true; of copies, the least resampled."""
    count = ranks.shape[0]
    return grade * (count + 1) + ((grade == RECALLED) * (count + 1 - 2 * ranks) + ranks)


def _believed(guess: Tensor, disparity: Tensor, grade: Tensor) -> Tensor:
    return guess + torch.where(grade > INVENTED, 1.0, _INERTIA * grade) * (disparity - guess)


def _past_passers_by(merit: Tensor, grade: Tensor, disparity: Tensor) -> Tensor:
    """The best keyframe, unless the next best saw past what it shows: what had just come has likely gone."""
    best = merit.argmax(1, keepdim=True)
    second = (merit * (merit < merit.gather(1, best))).argmax(1, keepdim=True)
    saw_past = disparity.gather(1, second) < disparity.gather(1, best) - _PASSER_BY_PX
    return torch.where(saw_past & (grade.gather(1, second) > INVENTED), second, best)


def recall(
    guess: Tensor, observed: Tensor, hidden: Tensor, archive: Tensor, motions: Tensor, ranks: Tensor
) -> Recollection:
    """Look each cell up in K keyframes.

    Args:
        guess: (2, 1, h, w), the disparity behind the object as its surroundings suggest.
        observed: the same with the object, and `hidden` is 1 in and around it.
        archive: (2, K * rows, columns, 2), the keyframes' records, one below the other.
        motions: (2, K, 4, 4), for each eye the projective map of (x, y, disparity, 1) from here to each keyframe.
        ranks: (K,), 1 for the oldest keyframe and K for the newest; 0 marks one that holds nothing.
    """
    y, x = _centres(guess.shape[2], guess.device)[:, None], _centres(guess.shape[3], guess.device)
    ranks, motions = ranks[:, None, None], torch.cat([motions[:, :, :2] / CELL, motions[:, :, 2:]], 2)
    # An object that went unmasked in a keyframe must not come back, so what was seen counts only if it is farther.
    front = torch.maximum(observed, (guess + enlarge(dilate(shrink_mask(observed * hidden, 4), 2), observed)) / 2)
    limit = front - (_CLEARANCE_SHARE * front.abs()).clamp(min=_CLEARANCE_PX)
    thing = _Object(limit, hidden, (observed > guess + SAME_SURFACE_PX).float())

    # Where a point was depends on its depth, which is known best where it was seen. A look at every other cell tells.
    rough, *roughly = torch.cat([guess, *thing], 1)[:, :, ::2, ::2].split(1, 1)
    seen = _look_up(archive, motions, x[::2], y[::2], rough)
    grade = _without_object(seen, _Object(*roughly), _RIM_CELLS // 2) * (ranks > 0)
    best = _merit(grade, ranks).argmax(1, keepdim=True)
    then, grade = magnify(torch.cat([seen.disparity.gather(1, best), grade.gather(1, best)], 1), 2, guess).chunk(2, 1)

    seen = _look_up(archive, motions, x, y, _believed(guess, then, grade))
    grade = _without_object(seen, thing, _RIM_CELLS) * (ranks > 0)
    best = _past_passers_by(_merit(grade, ranks), grade, seen.disparity)
    seen = _Sightings(*(part.gather(1, best) for part in seen._replace(grade=grade)))
    shift = torch.cat([CELL * seen.x - x, CELL * seen.y - y], 1)
    return Recollection(_believed(guess, seen.disparity, seen.grade), seen.grade, shift, best)
