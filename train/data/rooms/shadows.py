"""Small single views of things that stand together, each view with and without the shadow of one of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from train.data.rooms.furniture import any_furniture, chair, ornament, sofa, table, vessel
from train.data.rooms.geometry import Geometry, Textures
from train.data.rooms.interior import room
from train.data.rooms.materials import Palette, Thing, made_of, placed
from train.data.rooms.meshes import UP, Vector, ellipsoid, frame_along, rotation
from train.data.rooms.people import Figure, hand
from train.data.rooms.renderer import Renderer, develop, metered
from train.data.rooms.scene import Camera, Light, Scene, look_at
from train.data.rooms.street import daylight, street
from train.data.textures import Shape

_VIEWS, _MOST_THINGS = 5, 3  # of each stage, each in another light; and the things whose shadows are found
_OVERSAMPLING = 2  # the renderer blurs a shadow's edge over 4 px
_FEWEST_PX = 25  # of a thing, for it to count as in view
_BASELINE = 0.064


class Stage(NamedTuple):
    scene: Scene
    things: list[Thing]  # the first is looked at
    viewpoint: Callable[[], Vector]
    lights: Callable[[], tuple[Light, Light]]


def _lamps(rng: Generator, size: Vector) -> tuple[Light, Light]:
    """From bare bulbs overhead to windows at the side. Often one outshines the other."""

    def lamp(power: float) -> Light:
        position = size * rng.uniform((-0.42, -0.42, 0.8 - 0.45 * rng.random() ** 2), (0.42, 0.42, 0.9))
        colour = power * np.array([0.8, 0.92, 1]) ** rng.uniform(-0.7, 1.5)
        return Light(position, colour, 0.03 + 0.6 * rng.random() ** 2.5, rng.uniform(2, 7))

    return lamp(rng.uniform(0.5, 1.8)), lamp(rng.uniform(0.05, 1.2))


def _around(rng: Generator, spot: Vector, distances: tuple[float, float], heights: tuple[float, float]) -> Vector:
    """A place on the side of `spot` that is away from the back wall."""
    return spot + rotation(UP * rng.uniform(-1, 1)) @ (0, -rng.uniform(*distances), rng.uniform(*heights))


def _upright(rng: Generator, palette: Palette) -> Thing:
    return (vessel if rng.random() < 0.4 else ornament)(rng, palette, rng.uniform(0.15, 0.38))


def _lying(rng: Generator, palette: Palette) -> Thing:
    """A cushion, a bag or a dish, whose rim overhangs."""
    radii = rng.uniform((0.1, 0.08, 0.03), (0.28, 0.2, 0.09))
    thing = made_of(palette.any(0.4), ellipsoid(radii))
    return placed(thing, UP * radii[2] * rng.uniform(0.4, 1), rng.normal(0, 0.6))


def _on_a_table(make: Callable[[Generator, Palette], Thing], rng: Generator, palette: Palette) -> Stage:
    size, (width, depth, height) = rng.uniform((4, 4, 2.4), (7, 7, 3)), rng.uniform((1, 0.7, 0.5), (2.2, 1.5, 0.8))
    centre = np.array([rng.uniform(-0.6, 0.6), size[1] / 2 - depth / 2 - 2 * rng.random() ** 2, 0])
    spot = centre + np.array([0, rng.uniform(-0.2, 0.2) * depth, height])
    things = [placed(make(rng, palette), spot)]
    if rng.random() < 0.15:
        fingers = frame_along(rng.normal((0, 1, -0.2), (0.6, 0, 0.1)), UP)
        things.append(placed(hand(rng, palette), spot + rng.uniform((-0.3, -0.3, 0.06), (0.3, -0.1, 0.25)), fingers))
    for side in rng.choice([-1, 1], rng.integers(1, 6)):
        place = centre + np.array([side * rng.uniform(0.17, 0.45 * width), rng.uniform(-0.3, 0.4) * depth, height])
        things.append(placed(ornament(rng, palette, rng.uniform(0.12, 0.35)), place))
    scene = room(rng, palette, size, [(centre, 1.8)]).adding(placed(table(rng, palette, width, depth, height), centre))
    return Stage(scene, things, lambda: _around(rng, spot, (0.35, 1), (0.2, 0.65)), lambda: _lamps(rng, size))


def _standing(rng: Generator, palette: Palette, spot: Vector) -> list[Thing]:
    """Something at `spot`, and at times others beside it."""

    def one() -> Thing:
        if rng.random() < 0.3:
            return Figure.random(rng, palette).at(rng.uniform(0, 7))
        return (chair, chair, sofa, any_furniture)[rng.integers(4)](rng, palette)

    beside = [(side * rng.uniform(0.8, 1.6), rng.uniform(-0.5, 0.3), 0) for side in (-1, 1) if rng.random() < 0.5]
    return [placed(one(), spot + offset, rng.uniform(0, 7)) for offset in [(0, 0, 0), *beside]]


def _on_a_floor(rng: Generator, palette: Palette) -> Stage:
    size = rng.uniform((4.5, 4.5, 2.4), (7, 7, 3))
    spot = np.array([rng.uniform(-0.4, 0.4), rng.uniform(0.3, size[1] / 2 - 0.5), 0])
    scene, things = room(rng, palette, size, [(spot, 1.4), (spot - (0, 1.8, 0), 1.3)]), _standing(rng, palette, spot)
    return Stage(scene, things, lambda: _around(rng, spot, (1.4, 2.4), (1, 1.8)), lambda: _lamps(rng, size))


def _at_a_wall(rng: Generator, palette: Palette) -> Stage:
    """The viewer's own hands."""
    size = rng.uniform((3, 3, 2.4), (6, 6, 3))
    spot = np.array([0, size[1] / 2 - rng.uniform(0.15, 0.45), rng.uniform(1.1, 1.5)])
    turns = (frame_along(rng.normal((0, 0.5, 1), (0.5, 0.2, 0)), np.eye(3)[1]) for _ in range(rng.integers(1, 3)))
    things = [placed(hand(rng, palette), spot + np.r_[0.3 * at, 0, 0], turn) for at, turn in enumerate(turns)]
    scene = room(rng, palette, size, [(spot, 1.5)])
    return Stage(scene, things, lambda: _around(rng, spot, (0.35, 0.6), (-0.1, 0.3)), lambda: _lamps(rng, size))


def _in_a_street(rng: Generator, palette: Palette) -> Stage:
    scene, spot = street(rng, palette), np.array([0.0, 3, 0])
    things, skylight = _standing(rng, palette, spot), scene.lights[1]
    return Stage(scene, things, lambda: _around(rng, spot, (2, 6), (1.2, 2)), lambda: (daylight(rng)[0], skylight))


_STAGES: dict[Callable[[Generator, Palette], Stage], float] = {  # and the share of each
    partial(_on_a_table, _upright): 0.36,
    partial(_on_a_table, _lying): 0.06,
    _on_a_floor: 0.45,
    _at_a_wall: 0.08,
    _in_a_street: 0.05,
}


def _examples(rng: Generator, stage: Stage, shape: Shape) -> Iterator[tuple[NDArray[np.generic], ...]]:
    scene, textures = stage.scene.adding(*stage.things), Textures(stage.scene.palette)
    starts = np.cumsum([len(stage.scene.parts), *map(len, stage.things)])
    others = [Geometry(scene.parts[:start] + scene.parts[end:]) for start, end in pairwise(starts[: _MOST_THINGS + 1])]
    middle = np.concatenate([part.mesh.vertices for part in stage.things[0]]).mean(0)
    large = _OVERSAMPLING * shape[0], _OVERSAMPLING * shape[1]

    def small(image: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA), np.float32)

    for _ in range(_VIEWS):
        position = stage.viewpoint()
        target = middle + np.linalg.norm(middle - position) * rng.normal((0, 0, -0.05), (0.14, 0.14, 0.08))
        pose = look_at(position, target, rng.normal(0, 0.06))
        camera = Camera(pose, large, large[1] * rng.uniform(0.5, 1), _BASELINE)
        renderer = Renderer(replace(scene, lights=stage.lights()), textures)
        view = renderer.view(camera, 0)
        exposure = metered(view.radiance, rng.uniform(0.42, 0.65))
        for start, end, casters in zip(starts, starts[1:], others, strict=False):
            mask = small(((view.parts >= start) & (view.parts < end)).astype(np.float32)) > 0
            if _FEWEST_PX < mask.sum() < mask.size / 2:
                unshaded = renderer.view(camera, 0, casters=casters)
                pictures = (develop(small(each.radiance), exposure) for each in (view, unshaded))
                yield *pictures, mask, view.disparity[::_OVERSAMPLING, ::_OVERSAMPLING] / _OVERSAMPLING


def random_shadows(rng: Generator, shape: Shape, photos: Sequence[NDArray[np.uint8]] = ()) -> NDArray[np.void]:
    """About ten records of one stage: a `view`, the same `unshaded` by one thing, that thing's `mask`, `disparity`."""
    stage = list(_STAGES)[rng.choice(len(_STAGES), p=list(_STAGES.values()))](rng, Palette(rng, photos))
    colours = [(name, np.uint8, (*shape, 3)) for name in ("view", "unshaded")]
    fields = [*colours, ("mask", np.bool_, shape), ("disparity", np.float16, shape)]
    return np.array(list(_examples(rng, stage, shape)), fields)
