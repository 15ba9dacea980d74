"""A followed object's mask in the crop that `Aim` has cut, and what is learned from it. See `export.format.track`."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.format import track as at
from export.format.spec import Port
from export.parts.base import NUMBER, Part
from export.parts.masks.windows import BELIEF, CROPPED, KEPT, PLANE, FollowerPart, places, resample, whole_frame
from train.models import cues
from train.models.cues import CROP, CUES, Crop
from train.models.follower import FollowerNet
from train.models.imaging import dilate, upsample_blocks

_SQUARE = KEPT["whole"]
_FOUND = 0.04  # of the object must be seen
_HIDDEN_FRAMES, _MISSING_FRAMES = 60, 10  # how long to wait for it behind something, and in plain view
_PALETTE_RATE, _ZOOM_RATE, _MOST_ZOOM = 0.15, 0.5, 0.15  # in a frame
_FAR_PX = 4.0  # keeps noise in a disparity near zero from changing the object's size
_CELL, _GROWTH_CELLS = 4, 3
_TAKEN = 0.3  # belief; too much is better than too little


def _as_crop(crop: Tensor) -> Crop:
    return Crop(*crop[None].split([3, 1, 1], 1))


class Prompt(FollowerPart):
    """See `cues.prompted`."""

    inputs: ClassVar = {"corners": Port("float32", (2, 2)), "is_box": NUMBER}
    outputs: ClassVar = {"guess": 0.01, "hint": 0.01}

    def forward(self, corners: Tensor, is_box: Tensor) -> tuple[Tensor, ...]:
        return tuple(map_[0, 0] for map_ in cues.prompted(corners[None], is_box > 0))


class FollowerCues(FollowerPart):
    """`width` is the frame's."""

    inputs: ClassVar = {
        **{"crop": CROPPED, "guess": _SQUARE, "hint": _SQUARE},
        **{"track": KEPT["track"], "palette": KEPT["palette"], "width": NUMBER},
    }
    outputs: ClassVar = {"cues": 0.02}

    def forward(
        self, crop: Tensor, guess: Tensor, hint: Tensor, track: Tensor, palette: Tensor, width: Tensor
    ) -> tuple[Tensor, ...]:
        seen, guess, hint = _as_crop(crop), guess[None, None], hint[None, None]
        angle, sure = track[at.WINDOW][2:].mean() / width, track[at.SURE].view(1, 1, 1, 1)
        level = cues.object_disparity(seen, guess, track[at.LEVEL])
        return (cues.cues(seen, guess, hint, palette[None], level, angle, sure),)


class Follower(Part):
    """The network. Its `belief` is that a pixel shows the object, and that it shows something in front of it."""

    inputs: ClassVar = {"cues": Port("float32", (1, CUES, CROP, CROP))}
    outputs: ClassVar = {"belief": 0.05}
    architecture = FollowerNet

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return (cues.belief(self.network(inputs))[0],)


def _box(whole: Tensor, window: Tensor) -> Tensor:
    solid = (whole > 0.5).float()
    marked = torch.stack([solid.amax(0), solid.amax(1)]) > 0
    where = torch.stack([places(window, axis, CROP) for axis in range(2)])
    return torch.cat([torch.where(marked, where, 1e5).amin(1), torch.where(marked, where, -1e5).amax(1)])


def _within_reach(guess: Tensor) -> Tensor:
    """Where the object may have grown to since the last frame. A look-alike that lies farther off is left alone."""
    cells = (F.avg_pool2d(guess[None, None], _CELL) > 0.2).float()
    return F.interpolate(dilate(cells, _GROWTH_CELLS), scale_factor=_CELL)[0, 0]


class Learn(FollowerPart):
    """What is kept for the next frame, and what is `shown` of the object. With an empty `palette` it starts afresh."""

    inputs: ClassVar = {
        **{"crop": CROPPED, "belief": BELIEF, "guess": _SQUARE},
        **{name: KEPT[name] for name in ("track", "template", "palette")},
    }
    outputs: ClassVar = {"next_track": 0.05, "whole": 0.01, "next_template": 0.1, "next_palette": 1e-3, "shown": 0.01}

    def forward(
        self, crop: Tensor, belief: Tensor, guess: Tensor, track: Tensor, template: Tensor, palette: Tensor
    ) -> tuple[Tensor, ...]:
        seen, fresh = _as_crop(crop), palette.max() == 0
        inside = seen.inside[0, 0]
        shown, hidden, expected = belief[0] * inside, torch.maximum(belief[1], 1 - inside), (guess * inside).sum()
        shown = shown * torch.where(fresh, 1.0, _within_reach(guess))
        found = (shown.sum() > _FOUND * expected) & (shown.max() > 0.5) & (track[at.LIFE] > 0)
        shown = shown * found
        unseen = (2 * guess * torch.where(found, hidden, 1.0) - 0.5).clamp(0, 1)  # or resampling would blur it away
        whole = torch.maximum(shown, unseen)
        share = shown.sum() / ((whole * inside).sum() + 1e-3)

        is_behind = (guess * inside * belief[1]).sum() > expected / 2
        waning = track[at.LIFE] - torch.where(is_behind, 1 / _HIDDEN_FRAMES, 1 / _MISSING_FRAMES) - 1e-4
        life = torch.where(found, 1.0, waning.relu() * (expected > 1) * (whole.max() > 0.5))

        weights, last = shown[None, None], track[at.LEVEL]
        level = torch.where(fresh, cues.object_disparity(seen, weights), cues.object_disparity(seen, weights, last))
        level = torch.where(found, level.flatten(), last)
        growth = ((level.abs() + _FAR_PX) / (last.abs() + _FAR_PX)).log().clamp(-_MOST_ZOOM, _MOST_ZOOM) * ~fresh
        velocity, zoom = track[at.MOTION].split(2)
        motion = torch.cat([velocity, zoom + _ZOOM_RATE * (growth * share - zoom)])

        rate = torch.where(fresh, 1.0, _PALETTE_RATE * share**2)
        palette = palette + rate * (cues.palette(seen, weights, whole[None, None])[0] - palette)
        cells = F.avg_pool2d(torch.cat([crop[:4], (whole - shown)[None]]), CROP // template.shape[1])
        template = torch.where((cells[4] > 0.5) & ~fresh, template, cells[:4])
        window, rest = track[at.WINDOW], track[at.GAIN.start : at.SURE.stop]
        track = torch.cat([window, _box(whole, window), motion, level, rest, life, share[None]])
        return torch.where(life > 0, track, 0.0), whole, template, palette * (palette > 1e-9), shown


class Draw(FollowerPart):
    """The left eye's mask, of the size of `canvas`, and 2 px wider than what is `shown`."""

    inputs: ClassVar = {"shown": _SQUARE, "track": KEPT["track"], "canvas": PLANE}
    outputs: ClassVar = {"mask": 0}

    def forward(self, shown: Tensor, track: Tensor, canvas: Tensor) -> tuple[Tensor, ...]:
        half = canvas[::2, ::2]
        drawn = resample(shown, track[at.WINDOW], 2 * whole_frame(half), half.shape)
        taken = (drawn > _TAKEN).float()[None, None]
        grown = torch.maximum(F.max_pool2d(taken, (1, 3), 1, (0, 1)), F.max_pool2d(taken, (3, 1), 1, (1, 0)))
        return (upsample_blocks(grown, 2, canvas)[0, 0].to(torch.uint8),)


PARTS: dict[str, type[Part]] = {
    "prompt": Prompt,
    "follower_cues": FollowerCues,
    "follower": Follower,
    "learn": Learn,
    "draw": Draw,
}
