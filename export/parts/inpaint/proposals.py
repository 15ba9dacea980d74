"""A few slides that may fill a hole, after He and Sun's patch offsets.

Large patches cover the hole. Each is sought in all the surroundings, mostly by what it holds of the hole's rim, so
edges and patterns run on. The network's guess counts little: a blur's best match is a plain place.
"""

import torch
from torch import Tensor

from export.format.vocabulary import CELL
from export.parts.inpaint.lattice import Box, Slides, at, gradients, means
from export.parts.inpaint.looks import Source, Target, off_surface
from export.parts.neighbourhoods import blur

_ANCHORS, _PLACES, _TAPS = 6, 56, 7  # to a side: patches, the places where each is tried, and its samples
_GUESS_WEIGHT, _SHADING = 0.05, 0.7  # of the network's colours; and the share of a change in brightness that is free
_UNUSABLE_COST, _RIM_NEED = 1500.0, 0.3  # squared grey levels, for a source that is all object; and the rim's share
_SURFACE_COST, _DISTANCE_COST = 6.0, 1.5  # grey levels: for another surface, and for the hole's width away
_EDGE, _COHERENT = 0.3, 0.85  # the steepest slope of a surface, px a px; and how alike a plane's slopes are
_LEAST_TILT, _MOST_TILT = 0.08, 0.6  # the change of scale across the hole
_FAR_PX = 6.0  # a smaller disparity says too little about distance
_REFINEMENTS, _PROBES, _GOLDEN = 4, 144, 0.618034


def _pairs(nodes: Tensor) -> Tensor:
    """(2, n * n): the crossings of (2, n) `nodes`, row by row."""
    return torch.stack(torch.meshgrid(*nodes, indexing="ij")).flatten(1)


def _tilts(disparity: Tensor, anchors: Tensor, side: Tensor) -> Tensor:
    """(2, K), as in `Slides`. Where no one plane lies around an anchor it is zero, which copies pixels as they are."""
    slopes = gradients(blur(disparity, 1.5)) / CELL
    steepness = slopes.square().sum(0, keepdim=True).sqrt()
    maps = torch.cat([torch.cat([slopes, disparity]) * (steepness < _EDGE), (steepness < _EDGE).float(), steepness])
    slopes, level, count, steepness = means(maps, CELL, anchors, side.expand(2) / 3).flatten(1).split([2, 1, 1, 1])
    level, slope = level + (_FAR_PX * count - level).relu() + 1e-3, slopes.square().sum(0).sqrt()
    change = side * slope / level
    is_plane = (slope > _COHERENT * steepness) & (change > _LEAST_TILT)
    return is_plane * slopes / level * (_MOST_TILT / change.clamp(min=_MOST_TILT))


def _patches(lattice: Tensor) -> Tensor:
    """(C, taps², places²): the patch around each place of a lattice that has a margin for them."""
    rows = torch.stack([lattice.narrow(1, tap, _PLACES) for tap in range(_TAPS)], 1)
    return torch.stack([rows.narrow(3, tap, _PLACES) for tap in range(_TAPS)], 2).flatten(3).flatten(1, 2)


def _differences(target: Target, source: Source, anchors: Tensor, field: Box) -> Tensor:
    """(K, places²): each patch's weighted root-mean-square difference from each place, as one matrix product."""
    step = field.size / _PLACES

    def looks(side: Target | Source, nodes: Tensor) -> Tensor:
        return torch.cat([(means(side.colours, 2, nodes, step) - 128) / 3**0.5, means(side.grain, CELL, nodes, step)])

    nodes = field.grown(_TAPS // 2 * step).nodes(_PLACES + _TAPS - 1) + source.corner[:, None]
    offered, unusable = looks(source, nodes), 1 - means(source.usable, CELL, nodes, step)
    keys = _patches(torch.cat([offered, offered.square().sum(0, keepdim=True), unusable]))

    taps = torch.arange(_TAPS, device=step.device) - _TAPS // 2
    nodes = (anchors[:, :, None] + step[:, None, None] * taps).flatten(1)
    sought = torch.cat([looks(target, nodes), means(torch.cat([target.known, target.wanted]), 2, nodes, step)])
    sought = sought.view(-1, _ANCHORS, _TAPS, _ANCHORS, _TAPS).permute(1, 3, 0, 2, 4).reshape(_ANCHORS**2, -1, _TAPS**2)
    sought, known, wanted = sought.split([5, 1, 1], 1)
    weight, need = (
        part / (part.sum(2, keepdim=True) + 1e-3)
        for part in (known.square() + _GUESS_WEIGHT * wanted, wanted + _RIM_NEED * known)
    )
    queries = torch.cat([-2 * weight * sought, weight, _UNUSABLE_COST * need], 1)
    squares = queries.flatten(1) @ keys.flatten(0, 1) + (weight * sought.square()).sum((1, 2))[:, None]
    brighter = weight[:, 0] @ keys[:3].sum(0) - (weight * sought[:, :3]).sum((1, 2))[:, None]
    return ((squares - _SHADING * brighter.square() / 3).relu() + 1).sqrt()


def _green(frame: Tensor, y: Tensor, x: Tensor) -> Tensor:
    return at(frame.flatten(1)[None], 1, y, 3 * x.floor() + 1)[0]


def _refined(slides: Slides, step: Tensor, frame: Tensor, known: Tensor, picture: Tensor, corner: Tensor) -> Slides:
    """To the pixel, so that fine lines meet. `step` is how far off they may be."""
    index = torch.arange(_PROBES, device=step.device).float()
    spread = torch.stack([index / _PROBES, (_GOLDEN * index) % 1]) - 0.5  # no two probes share a row or a column
    slides = Slides(*(part[:, None, None] for part in slides))
    down, across = _TAPS * step[:, None] * spread
    y, x = (slides.anchor_y + down).floor() + 0.5, (slides.anchor_x + across).floor() + 0.5
    wanted, known = _green(frame, y, x), at(known, 2, y, x)[0]
    moves = _pairs(torch.tensor([[0.0, -1, 1]] * 2, device=step.device))[..., None]  # to stay wins a tie
    for left in reversed(range(_REFINEMENTS)):
        down, across = moves * ((step / 2).clamp(min=1) ** (left / (_REFINEMENTS - 1))).round()[:, None, None]
        tried = slides._replace(shift_y=slides.shift_y + down, shift_x=slides.shift_x + across)
        there_y, there_x, _ = tried.apply(y, x)
        error = (_green(picture, there_y + corner[0], there_x + corner[1]) - wanted) * known
        error = error - known * error.sum(2, keepdim=True) / (known.sum(2, keepdim=True) + 1)
        best = error.abs().sum(2, keepdim=True).argmin(1, keepdim=True)
        slides = slides._replace(shift_y=tried.shift_y.gather(1, best), shift_x=tried.shift_x.gather(1, best))
    return Slides(*(part.flatten() for part in slides))


def propose(target: Target, source: Source, hole: Box, frame: Tensor, picture: Tensor) -> Slides:
    """One slide for each patch, so each field is (K,). `frame` and `picture` are the two windows, (H, W, 3)."""
    side, corner = hole.side, source.corner
    field = source.around(hole)
    step, anchors, places = field.size / _PLACES, hole.grown(0.06 * side).nodes(_ANCHORS), field.nodes(_PLACES)
    tilts, shifts = _tilts(target.disparity, anchors, side), _pairs(places)[:, None] - _pairs(anchors)[..., None]

    zoom = 1 + (tilts[..., None] * shifts).sum(0)
    expected = zoom * means(target.disparity, CELL, anchors, step).view(-1, 1)
    off = off_surface(means(source.disparity, CELL, places + corner[:, None], step).flatten(), expected)
    cost = _differences(target, source, anchors, field) + _SURFACE_COST * off.abs().clamp(max=1) + Slides.strain(zoom)
    best = (cost + _DISTANCE_COST * shifts.square().sum(0).sqrt() / side).argmin(1, keepdim=True)
    shifts = shifts.gather(2, best.expand(2, -1, -1)).squeeze(2).round()
    return _refined(Slides(*_pairs(anchors), *shifts, *tilts), step, frame, target.known, picture, corner)
