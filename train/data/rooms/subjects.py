"""Stereo pairs in which the things that a user might point at are numbered."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from train.data.rooms.furniture import any_furniture, chair, ornament, sofa, table, vessel
from train.data.rooms.interior import room
from train.data.rooms.materials import Palette, Thing, made_of, placed
from train.data.rooms.meshes import UP, ellipsoid, frame_along, limb, rotation, slab, unit
from train.data.rooms.people import Figure, hand
from train.data.rooms.renderer import Renderer, develop, metered
from train.data.rooms.scene import Camera, Scene, look_at
from train.data.rooms.street import car, street
from train.data.scenes import Pair
from train.data.textures import Shape

_Staged = tuple[Scene, Camera, list[Thing]]


def _oddity(rng: Generator, palette: Palette, height: float) -> Thing:
    """A body with handles, feet and knobs of other materials, so that no list of shapes can be learned by heart."""
    radii = height * rng.uniform(0.12, 0.4, 3)
    body = [ellipsoid(radii).moved(radii * UP), slab(1.5 * radii[0], 1.5 * radii[1], 0, 2 * radii[2])][rng.integers(2)]
    thing = vessel(rng, palette, 2 * radii[2]) if rng.random() < 0.4 else made_of(palette.any(height), body)
    for _ in range(rng.integers(1, 6)):
        root, reach = radii[2] * rng.uniform(0.5, 1.8) * UP, unit(rng.normal((0, 0, 0.4), 1))
        tip = root + reach * height * rng.uniform(0.25, 0.55)
        meshes = [limb(root, tip, height * rng.uniform(0.015, 0.1))]
        meshes += [ellipsoid(height * rng.uniform(0.04, 0.18, 3)).moved(tip)] * int(rng.integers(2))
        thing += made_of(palette.any(height), *meshes)
    return thing


def _figure(rng: Generator, palette: Palette) -> Thing:
    return Figure.random(rng, palette).at(rng.uniform(0, 7))


def _on_a_table(rng: Generator, palette: Palette, shape: Shape) -> _Staged:
    size, height = rng.uniform((4, 4, 2.4), (7, 7, 3)), rng.uniform(0.5, 0.8)
    centre = np.array([rng.uniform(-0.8, 0.8), size[1] / 2 - rng.uniform(0.6, 2), 0])
    things = []
    for x in rng.permutation([-0.34, -0.17, 0, 0.17, 0.34])[: rng.integers(3, 6)]:
        make = (vessel, ornament, ornament, _oddity)[rng.integers(4)]
        spot = centre + rng.uniform((x - 0.04, -0.25, height), (x + 0.04, 0.3, height))
        things.append(placed(make(rng, palette, rng.uniform(0.15, 0.35)), spot))
    head = centre + rng.uniform((-0.4, -1.2, height + 0.1), (0.4, -0.7, height + 0.65))
    camera = _camera(rng, shape, head, centre + (height + 0.12) * UP, rng.uniform(0.04, 0.08))
    width, depth = rng.uniform((1.1, 0.7), (1.8, 1))
    desk = placed(table(rng, palette, width, depth, height), centre)
    return room(rng, palette, size, [(centre, 1.4), (head, 1.1)]).adding(desk), camera, things


def _on_the_floor(rng: Generator, palette: Palette, shape: Shape) -> _Staged:
    size, things = rng.uniform((4.5, 6, 2.4), (7, 8, 3)), []
    centre = np.array([0, size[1] / 2 - rng.uniform(1, 3), 0])
    for x in rng.permutation([-0.9, 0, 0.9])[: rng.integers(2, 4)]:
        make = (chair, chair, chair, _figure, _figure, _figure, sofa, any_furniture, None)[rng.integers(9)]
        thing = make(rng, palette) if make else _oddity(rng, palette, rng.uniform(0.6, 1.5))
        things.append(placed(thing, centre + rng.uniform((x - 0.2, -0.4, 0), (x + 0.2, 0.6, 0)), rng.uniform(0, 7)))
    head = centre + rng.uniform((-1, -3.2, 1), (1, -1.8, 1.8))
    camera = _camera(rng, shape, head, centre + rng.uniform(0.5, 1) * UP, rng.uniform(0.05, 0.12))
    return room(rng, palette, size, [(centre, 1.6), (head, 1.3)]), camera, things


def _in_a_street(rng: Generator, palette: Palette, shape: Shape) -> _Staged:
    things, side = [], rng.uniform(-4, 4)
    for x, y in (side, 7), (side, 12.5), (-side, 8), (0.5 * side, 5):
        thing = car(rng, palette) if y > 5 else _figure(rng, palette)
        things += [placed(thing, (x, y + rng.uniform(0, 1), 0), rng.normal(0, 0.4))] * (rng.random() < 0.8 or y == 7)
    camera = _camera(
        rng, shape, rng.uniform((-2, -6, 1.3), (2, 1, 2)), np.array([side / 2, 8, 1]), rng.uniform(0.1, 0.6)
    )
    return street(rng, palette), camera, things


def _camera(rng: Generator, shape: Shape, head: NDArray[np.float64], aim: NDArray[np.float64], base: float) -> Camera:
    return Camera(look_at(head, aim, rng.normal(0, 0.06)), shape, shape[1] * rng.uniform(0.95, 1.4), base)


def _passing_hand(rng: Generator, palette: Palette, camera: Camera) -> Thing:
    lean, axes = rng.normal(0, 0.7), camera.pose[:3, :3]
    turn = frame_along(axes @ (np.sin(lean), -np.cos(lean), 0.4), axes[:, 2]) @ rotation(UP * rng.normal(0, 0.5))
    depth = camera.baseline * rng.uniform(6, 10)
    return placed(hand(rng, palette), camera.point(rng.uniform(-0.5, 0.7), rng.uniform(0.1, 0.7), depth), turn)


def numbered_pair(
    rng: Generator, shape: Shape, photos: Sequence[NDArray[np.uint8]] = ()
) -> tuple[Pair, NDArray[np.intp]]:
    """Without a camera's flaws. The (2, H, W) numbers count the things from 1, and are 0 on the rest."""
    palette, kind = Palette(rng, photos), rng.random()
    stage = _on_a_table if kind < 0.42 else _on_the_floor if kind < 0.85 else _in_a_street
    scene, camera, things = stage(rng, palette, shape)
    if rng.random() < {_on_a_table: 0.55, _on_the_floor: 0.1}.get(stage, 0):
        things.append(_passing_hand(rng, palette, camera))
    renderer = Renderer(scene.adding(*things))
    views = [renderer.view(camera, eye) for eye in range(2)]
    exposure = metered(views[0].radiance, rng.uniform(0.4, 0.68))
    pair = Pair(np.stack([develop(view.radiance, exposure) for view in views]), np.stack([v.disparity for v in views]))
    starts = np.cumsum([len(scene.parts), *map(len, things[:-1])])
    return pair, np.searchsorted(starts, np.stack([view.parts for view in views]), "right")
