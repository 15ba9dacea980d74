"""From the probes of one eye's mask to the other eye's mask. It works at half size, on (1, 1, h, w) maps."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from export.format.spec import Port
from export.parts.base import HALF_FRAMES, MAPS, MASKS, Part, to_masks, to_weights
from export.parts.masks.front import clearly_before
from export.parts.masks.leaders import TILE, Leaders
from export.parts.masks.palette import Looks, agree
from export.parts.masks.probes import PROBES, WHOLE_REACH_PX, Probes
from export.parts.masks.seek import WANTED
from train.models.imaging import dilate, downsample, downsample_mask, pick, upsample_blocks

_LED_PX = 128.0  # a part of the mask that is farther from any probe that was found is in one eye only
_SOLID, _BESIDE_TILES = 0.25, 4  # the share of a tile that makes it a thing in front, and how far that may go on unseen
_ODDS = 0.5  # that a colour needs there to be the object's
_KEPT, _FILLED = 0.3, 0.6  # shares of 3x3 pixels; with less a pixel is a speck, and with more it is a pinhole


class _Eye(NamedTuple):
    colours: Tensor  # (h, w, 3)
    disparity: Tensor


def _shifted(mask: Tensor, shift: Tensor) -> Tensor:
    """`mask` moved along its rows. Where it meets a side of the frame, it is taken to go on beyond."""
    width = mask.shape[3]
    columns = torch.arange(width, device=mask.device).float()
    targets = columns + shift
    slots = (mask * (targets + 1.5)).clamp(0, width + 1).long()  # the first and the last take what is not wanted
    moved = F.pad(torch.zeros_like(mask), (1, 1)).scatter(3, slots, torch.ones_like(mask))[..., 1:-1]
    beyond = mask[..., :1] * (columns < targets[..., :1]) + mask[..., -1:] * (columns > targets[..., -1:])
    return torch.maximum(moved, beyond)


def _widened(mask: Tensor) -> Tensor:
    """An error in disparity moves a point along its row alone."""
    return F.max_pool2d(mask, (1, 3), 1, (0, 1))


def _find(mask: Tensor, source: _Eye, target: _Eye, probes: Probes, direction: Tensor, guesses: Tensor) -> Tensor:
    """The `target` eye's mask. `direction` is the sign with which disparity leads there.

    It `guesses` at hidden parts, 1 or 0, unless they are known already.
    """
    tiles, shift = mask[..., ::TILE, ::TILE], direction * probes.disparity
    here, there = (Leaders.of(probes, x, tiles) for x in (probes.x, probes.x + shift))

    def fine(coarse: Tensor) -> Tensor:
        return upsample_blocks(coarse.float(), TILE, mask)

    # Where the probes take the mask, and where the network does, which knows the object's relief better.
    mask = mask * fine(here.distance < _LED_PX)
    shifted = _widened(_shifted(mask, fine(here.say(shift / 2))))
    matches = torch.arange(mask.shape[3], device=mask.device) - direction / 2 * target.disparity
    on_mask, counterpart = pick(mask, matches), pick(source.disparity, matches)
    agreed = agree(target.colours, source.colours, matches)
    matched = on_mask * agreed

    # What both eyes see and the mask leaves out is another thing. If that is nearer, colours draw the line to it.
    other_thing = (agreed - matched) * (counterpart < clearly_before(target.disparity))
    limit, reach = fine(there.say(clearly_before(probes.ceiling))), there.say(probes.reach)
    nearer = (target.disparity > limit) * (1 - on_mask)
    in_front = nearer * other_thing
    contested = fine(dilate((downsample(in_front, TILE) > _SOLID).float(), _BESIDE_TILES))
    looks = Looks.of(target.colours, probes, in_front, fine(there.distance / reach))

    # It may also hide a part of the object from the first eye alone, and then no mask covers that.
    around = fine((there.distance < reach) & (reach > WHOLE_REACH_PX)) * guesses
    unseen = around * (1 - other_thing) * torch.maximum(contested, (counterpart > limit).float())

    # Where it may be, the object's colours go. Where it should be, all go but those of what is in front.
    possible = torch.maximum(_widened(torch.maximum(shifted, matched)), unseen) * (1 - in_front)
    alike = possible * (looks.odds > _ODDS * contested * (1 - matched))
    level = (clearly_before(target.disparity) > fine(there.say(probes.disparity))) & (target.disparity < limit)
    presumed = torch.maximum(torch.maximum(shifted * (1 - contested * nearer), on_mask * level), _widened(alike))
    found = torch.maximum(alike, presumed * (1 - contested * torch.maximum(in_front, looks.in_front)))
    return (F.avg_pool2d(found, 3, 1, 1) + (_FILLED - _KEPT) * found > _FILLED).float()


class Transfer(Part):
    """Adds what `Seek` found to the `wanted` eye's mask, in a window of the frame that starts at `corner`, (y, x)."""

    inputs: ClassVar = {
        **{"frames": HALF_FRAMES, "masks": MASKS, "disparity": MAPS},
        **{"probes": PROBES, "wanted": WANTED, "corner": Port("float32", (2,))},
    }
    outputs: ClassVar = {"transferred": 0}
    on_crops = True

    def forward(
        self, frames: Tensor, masks: Tensor, disparity: Tensor, rows: Tensor, wanted: Tensor, corner: Tensor
    ) -> tuple[Tensor, ...]:
        probes, weights, disparity = Probes.unpack(rows), to_weights(masks), disparity[:, None, ::2, ::2]
        probes = probes._replace(x=probes.x - corner[1], y=probes.y - corner[0])
        eyes = wanted[0].long(), (1 - wanted[0]).long()
        source, target = (
            _Eye(frames.index_select(0, eye).squeeze(0).float(), disparity.index_select(0, eye)) for eye in eyes
        )
        mask, foreseen = (downsample_mask(weights.index_select(0, eye)) for eye in eyes)
        found = _find(mask, source, target, probes, 2 * wanted[0] - 1, 1 - foreseen.amax((2, 3)))
        return to_masks(torch.maximum(weights, upsample_blocks(wanted[..., None, None] * found, 2, masks)))
