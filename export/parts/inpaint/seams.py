"""Choosing a slide for each place of the hole, so that seams run where two agree; and hiding what is left of them."""

from typing import NamedTuple

import torch
from torch import Tensor

from export.format.vocabulary import CELL
from export.parts.inpaint.lattice import Box, Slides, at, means
from export.parts.inpaint.looks import Source, Target, off_surface
from export.parts.neighbourhoods import blur
from train.models.imaging import dilate

NODES = 32  # to a side of the lattice, which is also the unit of the blurs here
_SOURCE_NODES, _REACH = 144, 0.45  # the same for the surroundings; and how far both are averaged, in nodes of the hole
_SHADING, _MAX_ERROR = 0.5, 60.0  # the share of a smooth difference that is free; and the most that a node counts
# Costs are in grey levels of mismatch at the rim.
_GUESS_COST, _GRAIN_COST, _SURFACE_COST = 0.3, 0.25, 4.0
_UNUSABLE_COST, _NEARER_COST, _FORBIDDEN = 30.0, 50.0, 1000.0
_SEAM_COST, _CHANGE, _ROUNDS = 3.0, 4.0, 3  # and the squared difference that any two slides have, however alike
_GUESS_PULL, _MAX_TINT = 0.3, 12.0  # how far colours go towards the network's; and grey levels


class Quilt(NamedTuple):
    """Maps over the nodes of `area`."""

    area: Box
    slides: Tensor  # (6, n, n), as in `Slides`
    tint: Tensor  # (3, n, n), to be added to what is copied


def _looks(side: Target | Source, nodes: Tensor, reach: Tensor) -> Tensor:
    cells = torch.cat([side.grain, side.disparity])
    return torch.cat([means(side.colours, 2, nodes, reach), means(cells, CELL, nodes, reach)])


def _rms(differences: Tensor, floor: Tensor | float = 0) -> Tensor:
    return (differences.square().mean(0) + floor).sqrt().clamp(max=_MAX_ERROR)


def _spread(values: Tensor, weight: Tensor, near: float, far: float, prior: float) -> Tensor:
    """The weighted mean of the `values` around each node, which fades to zero where there is no weight for far."""

    def around(maps: Tensor) -> Tensor:
        return blur(maps, near) + 0.07 * blur(maps, far)

    return around(values * weight) / (around(weight) + prior)


def quilt(target: Target, source: Source, hole: Box, slides: Slides) -> Quilt:
    """Tensors over the K slides are (K, n, n), or (3, K, n, n) for colours."""
    area, field = hole.grown(0.1 * hole.side + CELL), source.around(hole)
    reach, (y, x) = _REACH * area.size / NODES, torch.meshgrid(*area.nodes(NODES), indexing="ij")
    known, wanted = at(torch.cat([target.known, target.wanted]), 2, y, x)
    guess, own_grain, own_disparity = _looks(target, area.nodes(NODES), reach)[:, None].split([3, 2, 1])

    nodes, step = field.nodes(_SOURCE_NODES) + source.corner[:, None], field.size / _SOURCE_NODES
    around = torch.cat([_looks(source, nodes, reach), means(source.usable, CELL, nodes, step / 2)])
    y, x, zoom = Slides(*(part[:, None, None] for part in slides)).apply(y, x)
    there = at(around, 1, (y - field.start[0]) / step[0], (x - field.start[1]) / step[1])
    offered, grain, disparity, usable = there.split([3, 2, 1, 1])
    usable = (usable[0] > 0.8).float()

    def smoothed(differences: Tensor, sigma: float) -> Tensor:
        return blur(differences * usable, sigma) / (blur(usable, sigma) + 1e-3)

    shading = smoothed(guess - offered, 2.0)
    shaded = offered + _SHADING * shading
    grain = (grain - own_grain).abs().sum(0) * usable
    off = off_surface(disparity[0], zoom * own_disparity[0])
    unfit = _GUESS_COST * _rms(shading) + _GRAIN_COST * grain + Slides.strain(zoom) / 2
    unfit = unfit + _SURFACE_COST * off.abs().clamp(max=1)
    lost = dilate((1 - usable)[None] * dilate(wanted[None, None]))[0]
    at_rim = _rms((guess - shaded) * usable, grain.square()) + _UNUSABLE_COST * (1 - usable)
    cost = _spread(at_rim, known, 1.2, 6.0, 0.004) + blur(unfit + _UNUSABLE_COST * lost, 2.5) + _FORBIDDEN * lost
    cost = cost + _NEARER_COST * blur((off - 1).clamp(0.0, 1.0) * wanted, 0.7)

    choice, index = cost.argmin(0, keepdim=True), torch.arange(len(cost), device=cost.device)[:, None, None]

    def chosen(maps: Tensor) -> Tensor:
        return maps.gather(1, choice.expand(len(maps), 1, -1, -1))

    for _ in range(_ROUNDS):
        seam = _rms(chosen(shaded) - shaded, _CHANGE * (index != choice)) * (1 - known)
        choice = (cost + _SEAM_COST * blur(seam, 2.2)).argmin(0, keepdim=True)

    # As in multi-band blending, all slides are given the coarse colours of one picture, which itself meets the rim.
    pull = _GUESS_PULL * chosen(shading)
    picture = chosen(offered) + pull
    picture = torch.where(known > 0, guess, picture + _spread(guess - picture, known, 0.8, 2.5, 0.1))
    tint = chosen(smoothed(picture - offered, 1.5))[:, 0]
    tint = tint / (1 + tint.square().mean(0) / _MAX_TINT**2).sqrt()
    picked = torch.stack(slides).index_select(1, choice.flatten()).view(-1, NODES, NODES)
    return Quilt(area, picked, tint)
