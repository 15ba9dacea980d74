"""From the network's belief to what is shown of a followed object, and to what is kept of it for the next frame."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.format import track as at
from export.parts.masks.windows import BELIEF, CROPPED, KEPT, FollowerPart, as_crop, places
from train.models import cues
from train.models.cues import CROP
from train.models.imaging import dilate

_CELL = CROP // at.SHAPES["template"][1]
_GROWTH_CELLS = 3  # in a frame
_LONGEST_CELLS, _BESIDE_CELLS = 14, 16  # of a thin part; from a nearer thing in the same rows
_FARTHER, _NEARER, _NOISE_PX = 0.24, 0.15, 1.0  # shares of its disparity by which other things are off it
_STILL, _FROZEN = 8.0, 2.0  # grey levels of change: in one cell, and in every cell
_FOUND, _FAMILIAR = 0.04, 0.6  # of the object must be seen, and of that must have colours that it is known to have
_HIDDEN_FRAMES, _MISSING_FRAMES = 60, 10  # how long to wait for it behind something, and in plain view
_PALETTE_RATE, _ZOOM_RATE, _MOST_ZOOM = 0.1, 0.5, 0.15  # in a frame
_FAR_PX = 4.0  # keeps noise in a disparity near zero from changing the object's size


def _in_cells(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps[None], _CELL)


def _gap(level: Tensor) -> Tensor:
    """By which a disparity is well behind the object's."""
    return _FARTHER * level.abs() + _NOISE_PX


def _leak(mask: Tensor, known: Tensor, cells: Tensor, level: Tensor) -> Tensor:
    """The cells of `mask` that are well behind the object, and either apart from it, or broad and not yet `known`.

    The rest of those stay, since the matcher may give the background's depth to a thin part, to a repeated pattern,
    and to what a nearer thing beside it hides from the other eye.
    """
    disparity, confidence = cells[:, 3:].chunk(2, 1)
    beside = F.max_pool2d(disparity, (3, 2 * _BESIDE_CELLS + 1), 1, (1, _BESIDE_CELLS)) > level + 2 * _gap(level)
    behind = ((disparity < level - _gap(level)) & (confidence > 0.5) & ~beside).float()
    broad = dilate(-dilate(-behind * mask.round()), 2) * (known < 0.5)
    touched, attached = (mask > 0.1) * (1 - broad * behind), mask.round() * (1 - behind) * (confidence >= 0)
    for _ in range(_LONGEST_CELLS // 2):
        attached = dilate(attached, 2) * touched
    return behind * torch.maximum(broad, 1 - dilate(attached))


def _checked(shown: Tensor, guess: Tensor, hidden: Tensor, cells: Tensor, track: Tensor, template: Tensor) -> Tensor:
    """`shown`, without what the object cannot have become in a frame. `cells` are the crop's."""
    level, sure, known = track[at.LEVEL], track[at.SURE], _in_cells(guess[None])
    near = dilate((known > 0.2).float(), _GROWTH_CELLS)
    whole = _in_cells(torch.maximum(shown, guess * hidden)[None])
    leak = _leak(whole, known, cells, level) * (1 - sure)
    # A segmenter's outline is better than the network's, which would wear thin parts off. It stays if the picture does.
    change = (cells[:, :3] - template[:3]).abs().mean(1, keepdim=True)
    rules = near * (1 - leak) * (1 - sure * (change.max() < _FROZEN)), sure * (change < _STILL)
    allowed, held = F.interpolate(torch.cat(rules, 1), scale_factor=_CELL)[0]
    return torch.maximum(shown * allowed, guess * held)


def _box(whole: Tensor, window: Tensor) -> Tensor:
    marked = torch.stack([whole.amax(0), whole.amax(1)]) > 0.5
    where = torch.stack([places(window, axis, CROP) for axis in range(2)])
    return torch.cat([torch.where(marked, where, 1e5).amin(1), torch.where(marked, where, -1e5).amax(1)])


def _waned(life: Tensor, expected: Tensor, covered: Tensor) -> Tensor:
    """The `life` of an object that was not found where it was `expected`. It has none once it is out of the frame."""
    is_behind = (expected * covered).sum() > expected.sum() / 2
    loss = torch.where(is_behind, 1 / _HIDDEN_FRAMES, 1 / _MISSING_FRAMES) + 1e-4
    return (life - loss).relu() * (expected.max() > 0.5)


class Learn(FollowerPart):
    """With an empty `palette` it starts afresh, and takes the `belief` as it is."""

    inputs: ClassVar = {
        **{"crop": CROPPED, "belief": BELIEF, "guess": KEPT["whole"]},
        **{name: KEPT[name] for name in ("track", "template", "palette")},
    }
    outputs: ClassVar = {"next_track": 0.05, "whole": 0.01, "next_template": 0.1, "next_palette": 1e-3, "shown": 0.01}

    def forward(
        self, crop: Tensor, belief: Tensor, guess: Tensor, track: Tensor, template: Tensor, palette: Tensor
    ) -> tuple[Tensor, ...]:
        seen, cells, fresh, last = as_crop(crop), _in_cells(crop), palette.max() == 0, track[at.LEVEL]
        inside, guess = seen.inside[0, 0], (2 * guess - 0.5).clamp(0, 1)  # or resampling would blur it away
        hidden = torch.maximum((2 * belief[1] - 0.5).clamp(0, 1), 1 - inside)
        shown, expected = belief[0] * inside, guess * inside
        shown = torch.where(fresh, shown, _checked(shown, guess, hidden, cells, track, template))

        weights = shown[None, None]
        colours = cues.palette(seen, weights, torch.maximum(shown, guess * hidden)[None, None])[0]
        # Where an exposure that burns it out has changed its colours, its outline and its depth vouch for it.
        familiar = torch.minimum(colours[0], 10 * palette[0]).sum() / (colours[0].sum() + 1e-6)
        is_level = (crop[3] - last).abs() < _NEARER * last.abs() + _NOISE_PX
        in_place = (shown * expected * is_level).sum() / (torch.maximum(shown, expected).sum() + 1)
        is_itself = fresh | (torch.maximum(familiar, in_place) > _FAMILIAR)
        found = (shown.sum() > _FOUND * expected.sum()) & (shown.max() > 0.5) & is_itself & (track[at.LIFE] > 0)
        shown = shown * found
        whole = torch.maximum(shown, guess * torch.where(found, hidden, 1.0))
        share = shown.sum() / ((whole * inside).sum() + 1e-3)
        covered = torch.maximum(hidden, (crop[3] > last + _NEARER * last.abs() + _NOISE_PX).float())
        life = torch.where(found, 1.0, _waned(track[at.LIFE], expected, covered))

        own = weights * torch.where(crop[3] < last - _gap(last), 0.01, 1.0)  # or a leak would draw it back
        level = torch.where(fresh, cues.object_disparity(seen, weights), cues.object_disparity(seen, own, last))
        level = torch.where(found, level.flatten(), last)
        growth = ((level.abs() + _FAR_PX) / (last.abs() + _FAR_PX)).log().clamp(-_MOST_ZOOM, _MOST_ZOOM) * ~fresh
        velocity, zoom = track[at.MOTION].split(2)
        motion = torch.cat([velocity, zoom + _ZOOM_RATE * (growth * share - zoom)])

        palette = palette + torch.where(fresh, 1.0, _PALETTE_RATE * share**2) * (colours - palette)
        template = torch.where((_in_cells((whole - shown)[None])[0] > 0.5) & ~fresh, template, cells[0, :4])
        window, rest = track[at.WINDOW], track[at.GAIN.start : at.SURE.stop]
        track = torch.cat([window, _box(whole, window), motion, level, rest, life, share[None]])
        return torch.where(life > 0, track, 0.0), whole, template, palette * (palette > 1e-9), shown
