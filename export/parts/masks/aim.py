"""Where a followed object has gone since the last frame, and the crop in which its mask is then sought."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.format import track as at
from export.parts.masks.windows import KEPT, VIEW, FollowerPart, cut, places, resample, whole_frame
from train.models.cues import CROP, window_size

_CELLS, _REACH = at.SHAPES["template"][1], 12  # of the template, and how many of those the object may move
_MISMATCH, _DEPTH_MISMATCH = 28.0, 0.25  # grey levels, and a share of its disparity, that count as 1
_CLEARANCE, _CLEARANCE_PX = 0.25, 2.0  # by which a thing that hides it is nearer
_UNSURE = 0.15  # share of the object that is taken to match by chance, beside what is seen of it
_COVER = 0.5  # what it costs to hide or to show all of the object, against where it is expected
_STRAY = 0.3  # what a match loses at the end of the reach
_DRAG, _VELOCITY_RATE = 0.95, 0.6
_CONVINCING = 0.5  # of the mismatch by chance
_SHARPNESS = 20.0
_DARK, _CLIPPED = 4, 245  # grey levels, beyond which a ratio says nothing
_FORGETTING = 0.03  # of the exposure's correction, in a frame: slowly enough for the palette to follow


def _exposure_change(thumbnail: Tensor, last: Tensor) -> Tensor:
    """(3,): the logarithms of the gains that most of the picture agrees on."""
    usable = (torch.minimum(thumbnail, last).amin(0) > _DARK) & (torch.maximum(thumbnail, last).amax(0) < _CLIPPED)
    ratios, weights = ((last + 1) / (thumbnail + 1)).log().flatten(1), usable.float().flatten()
    change = (ratios * weights).sum(1, keepdim=True) / (weights.sum() + 1)
    for tolerance in 0.1, 0.04, 0.02:
        agreeing = weights / (1 + ((ratios - change) / tolerance).square().mean(0)).square()
        change = (ratios * agreeing).sum(1, keepdim=True) / (agreeing.sum() + 1e-3)
    return change.flatten()


def _correlate(image: Tensor, kernel: Tensor) -> Tensor:
    """Each shift's sum of products, over all channels. As a convolution it would take ten times as long."""
    shifts, cells = (torch.arange(size, device=image.device) for size in (2 * _REACH + 1, _CELLS))
    places = (shifts[:, None] + cells).flatten()
    columns = image.permute(2, 0, 1).index_select(0, places).reshape(len(shifts), -1, image.shape[1])
    products = (kernel.permute(1, 2, 0).flatten(1) @ columns).flatten(1)  # of each row of one with each of the other
    diagonals = places + (cells * image.shape[1]).repeat(len(shifts))
    return products.gather(1, diagonals.expand(len(shifts), -1)).unflatten(1, (-1, _CELLS)).sum(2).T


def _shift(search: Tensor, template: Tensor, weights: Tensor, track: Tensor) -> Tensor:
    """(2,): the cells across and down by which the `template` has moved. Only what is not hidden is compared."""
    level = track[at.LEVEL]
    scale = 1 / torch.cat([level.new_full((3,), 3**0.5 * _MISMATCH), _DEPTH_MISMATCH * level.abs() + _CLEARANCE_PX])
    limit = level + _CLEARANCE * level.abs() + _CLEARANCE_PX
    seen = ((search[4:] >= 0) & (search[3:4] < limit)).float()
    # What is off its depth may be a hand or background that the mask has taken, and that moves in its own way.
    weights = weights * (template[3:] < limit) * torch.where(template[3:] < 2 * level - limit, 0.02, 1.0)
    least = torch.cat([level.new_zeros(3), 2 * level - limit])[:, None, None]  # so a wrong match costs a bounded sum
    image, known = (torch.maximum(maps, least) * scale[:, None, None] for maps in (search[:4], template))
    # The sum of weights * seen * (image - known)^2, multiplied out into correlations.
    weights = weights / (weights.sum() + 1e-3)
    moving = seen * torch.cat([image.square().sum(0, keepdim=True), -2 * image, torch.ones_like(seen)])
    fixed = weights * torch.cat([torch.ones_like(weights), known, known.square().sum(0, keepdim=True)])
    mismatch, share = _correlate(moving, fixed), _correlate(seen, weights)
    chance = 1 + (weights * (known - (weights * known).sum((1, 2), keepdim=True)).square()).sum()
    cost = (mismatch + _UNSURE * chance) / (share + _UNSURE) + _COVER * (share - share[_REACH, _REACH]).abs()
    steps = torch.arange(-_REACH, _REACH + 1, device=level.device).float()
    score = -(cost * template.abs().max().sign() + _STRAY / _REACH**2 * (steps[:, None] ** 2 + steps**2)).flatten()
    places = torch.stack([steps.repeat(len(steps)), steps[:, None].expand(-1, len(steps)).flatten()])
    best = places.index_select(1, score[None].argmax(1))
    say = (_SHARPNESS * (score - score.max())).clamp(min=-20).exp() * ((places - best).abs().amax(0) < 1.5)
    is_in_view = torch.minimum(track[at.SEEN], share[_REACH, _REACH]) > 0.5  # or it coasts, short of a good match
    return (places * say).sum(1) / say.sum() * (is_in_view | (-score.max() < _CONVINCING * chance))


def _unmatched(cropped: Tensor, window: Tensor, level: Tensor) -> Tensor:
    """Where the right eye cannot see a thing at this `level`, and the matcher has guessed at a farther one."""
    return (places(window, 0, cropped.shape[2]) < level) & (cropped[3] < level) & (cropped[4] >= 0)


def _at_level(cropped: Tensor, where: Tensor, level: Tensor) -> Tensor:
    return torch.cat([cropped[:3], torch.where(where, level, cropped[3])[None], cropped[4:]])


def _mended(crop: Tensor, window: Tensor, guess: Tensor, template: Tensor, level: Tensor) -> Tensor:
    """`crop`, with the object's last disparity where it has no match, or if all at once it is put in the background.

    Its colours must be as they were, or else it has gone.
    """
    cells, known = F.avg_pool2d(torch.cat([crop[:4], guess * (crop[4:] >= 0)]), CROP // _CELLS).split(4)
    far, weights = level - _CLEARANCE * level.abs() - _CLEARANCE_PX, known / (known.sum() + 1e-3)
    now, before = ((weights * (maps[3:] < far)).sum() for maps in (cells, template))
    is_alike = (weights * (cells[:3] - template[:3]).abs()).sum() < 1.5 * _MISMATCH
    is_missed = ((now > 0.7) & (before < 0.4) & (crop[4] >= 0)) | _unmatched(crop, window, level)
    return _at_level(crop, is_missed & is_alike & (guess > 0.5), level)


class Aim(FollowerPart):
    """Moves what is kept of the object into a new window around it, and cuts that from the left eye.

    The `crop` has three colours with changes of exposure undone, the disparity and the confidence.
    """

    inputs: ClassVar = VIEW | {name: KEPT[name] for name in ("track", "whole", "template", "thumbnail")}
    outputs: ClassVar = {"crop": 1, "aimed": 0.05, "guess": 0.02, "moved_template": 0.5, "next_thumbnail": 0.01}

    def forward(
        self,
        picture: Tensor,
        disparity: Tensor,
        confidence: Tensor,
        track: Tensor,
        whole: Tensor,
        template: Tensor,
        last_thumbnail: Tensor,
    ) -> tuple[Tensor, ...]:
        view = picture, disparity, confidence
        thumbnail = F.avg_pool2d(cut(*view, whole_frame(disparity), 48)[None, :3], (4, 3))[0]
        gain = (1 - _FORGETTING) * track[at.GAIN] + _exposure_change(thumbnail, last_thumbnail)
        levelled = torch.cat([gain.exp(), gain.new_ones(2)])[:, None, None]

        (centre, size), (low, high) = track[at.WINDOW].chunk(2), track[at.BOX].chunk(2)
        velocity, zoom = track[at.MOTION].split(2)
        size = size.clamp(min=1) * zoom.exp()
        cells = _CELLS + 2 * _REACH
        searched, level = torch.cat([centre + velocity, size * cells / _CELLS]), track[at.LEVEL]
        search = levelled * cut(*view, searched, cells)
        search = _at_level(search, _unmatched(search, searched, level), level)
        shift = size / _CELLS * _shift(search, template, F.avg_pool2d(whole[None], CROP // _CELLS), track)
        last = torch.cat([centre + velocity + shift, size])
        middle, extent = last[:2] + zoom.exp() * ((low + high) / 2 - centre), zoom.exp() * (high - low)
        window = torch.cat([middle, window_size(extent)])
        box = torch.cat([middle - extent / 2, middle + extent / 2])
        motion = torch.cat([_DRAG * velocity + _VELOCITY_RATE * track[at.SEEN] * shift, zoom])
        aimed = torch.cat([window, box, motion, level, gain, track[at.SURE.start :]])
        guess, template = (resample(maps, last, window, maps.shape[-2:]) for maps in (whole, template))
        crop = _mended(levelled * cut(*view, window, CROP), window, guess, template, level)
        return crop, aimed, guess, template, thumbnail
