"""The outdoors: a street along the y axis, and what a window looks out on."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from train.data.rooms.materials import Material, Palette, Thing, made_of, placed
from train.data.rooms.meshes import Vector, box, cylinder, ellipsoid, limb, rotation, slab, unit
from train.data.rooms.people import Figure
from train.data.rooms.scene import Light, Scene

_FAR = 400.0  # where the ground ends, and the sun hangs


def daylight(rng: Generator) -> tuple[Light, Vector, float]:
    """The sun, the sky's colour, and the contrast of its clouds."""
    position = _FAR * unit(np.r_[rng.normal(0, 1, 2), rng.uniform(0.4, 1.5)])
    sun = Light(position, rng.uniform(0.2, 2) * np.array([0.88, 0.96, 1]), _FAR * rng.uniform(0.005, 0.05), 1e5)
    sky = rng.uniform(0.5, 2.5) * np.array([1, 0.6, 0.35]) ** rng.uniform(0, 1.2)
    return sun, sky, rng.choice([0, 0.2, 1]) * rng.random()


def _rough(rng: Generator, colour: Vector, span: float) -> Material:
    """Asphalt, grass or leaves."""
    return Material(colour, contrast=rng.uniform(0.05, 0.5), span=span * rng.uniform(0.5, 2))


def _tree(rng: Generator, palette: Palette) -> Thing:
    height, leaves = rng.uniform(1, 9), replace(palette.pattern(3), colour=rng.uniform(0.01, (0.06, 0.2, 0.1)), gloss=0)
    clump, fork = ellipsoid(height * rng.uniform(0.05, 0.16, 3)), np.array([0, 0, 0.4 * height])
    centres = height * rng.normal((0, 0, 0.7), 0.15, (rng.integers(8, 24), 3))
    wood = cylinder(0.025 * height, 0, 0.45 * height), *(limb(fork, tip, 0.008 * height) for tip in centres[:3])
    return made_of(palette.plain(), *wood) + made_of(leaves, *(clump.moved(centre) for centre in centres))


def _building(rng: Generator, palette: Palette) -> Thing:
    width, depth, height = rng.uniform((6, 6, 3), (12, 20, 14))
    floors, bays = np.arange(1, height - 1.5, 3), np.arange(1 - depth / 2, depth / 2 - 1.5, rng.uniform(2, 4))
    panes = (box((-width / 2 - 0.03, y, z), (width / 2 + 0.03, y + 1, z + 1.4)) for z in floors for y in bays)
    return made_of(palette.any(6), slab(width, depth, 0, height)) + made_of(palette.plain(), *panes)


def car(rng: Generator, palette: Palette) -> Thing:
    length, waist, roof = rng.uniform((3.6, 0.8, 1.35), (5, 1.1, 2))
    paint, dark = replace(palette.plain(), gloss=1), Material(np.full(3, 0.02), gloss=0.5)
    body = limb((0, 0.9 - length / 2, 0), (0, length / 2 - 0.9, 0), 0.9).stretched((1, 1, 0.45)).moved((0, 0, 0.62))
    shell = body, slab(1.65, length - 0.4, 0.3, waist), slab(1.45, 0.5 * length, roof - 0.06, roof)
    axle = cylinder(0.32, -0.88, 0.88)
    axles = (axle.moved((0, y * length, 0.32), rotation((0, np.pi / 2, 0))) for y in (-0.3, 0.3))
    plates = made_of(palette.pattern(), slab(rng.uniform(0.5, 1.5), length - 0.2, 0.6, 0.75))
    return made_of(paint, *shell) + made_of(dark, slab(1.44, 0.52 * length, waist, roof - 0.05), *axles) + plates


def _signpost(rng: Generator, palette: Palette) -> Thing:
    height = rng.uniform(1, 7)
    sign = slab(rng.uniform(0.1, 1), 0.15, height - rng.uniform(0.1, 0.8), height)
    return made_of(palette.plain(), cylinder(rng.uniform(0.03, 0.1), 0, height)) + made_of(palette.any(), sign)


def _ground(rng: Generator) -> Thing:
    return made_of(_rough(rng, rng.uniform(0.03, (0.1, 0.25, 0.2)), 6), slab(2 * _FAR, 2 * _FAR, -1, -0.02))


def surroundings(rng: Generator, palette: Palette, clearing: float) -> Thing:
    """The ground, with trees and buildings beyond a clearing of this radius."""
    thing = _ground(rng)
    for angle in rng.uniform(0, 2 * np.pi, rng.integers(0, 7)):
        position = (clearing + rng.uniform(10, 40)) * np.array([np.cos(angle), np.sin(angle), 0])
        thing += placed((_tree if rng.random() < 0.4 else _building)(rng, palette), position, angle)
    return thing


def street(rng: Generator, palette: Palette) -> Scene:
    """The road is clear for the first 5 m from the origin."""
    half = rng.uniform(3, 8)
    road = _rough(rng, np.full(3, rng.uniform(0.05, 0.3)), 4)
    parts = _ground(rng) + made_of(road, slab(2 * half, _FAR, -1, 0))
    lane = rng.uniform(-2, 2)
    parts += made_of(palette.paint(), *(box((lane, y, 0), (lane + 0.15, y + 3, 0.003)) for y in range(0, 60, 7)))
    for side in -1, 1:
        parts += made_of(palette.any(2), box((side * half, -9, 0), (side * (half + 2), _FAR / 2, 0.1)))
        for make, most, setback in (_building, 6, 9), (_tree, 8, 2), (_signpost, 5, 0.3):
            for y in 4 + 90 * rng.random(rng.integers(0, most)) ** 1.5:
                parts += placed(make(rng, palette), (side * (half + setback * rng.uniform(1, 1.8)), y, 0))
    for x, y in rng.random((rng.integers(0, 9), 2)):
        parts += placed(car(rng, palette), (half * (2 * x - 1), 7 + 45 * y**2, 0), rng.normal(0, 0.2))
    for x, y in rng.random((rng.integers(0, 3), 2)):
        parts += placed(Figure.random(rng, palette).at(7 * x), (half * (2 * x - 1), 5 + 20 * y, 0), 7 * y)
    sun, sky, clouds = daylight(rng)
    skylight = Light(np.array([0, 0, _FAR]), 0.15 * sky**0.3, 0.7 * _FAR, 1e5)
    return Scene(parts, palette, (sun, skylight), rng.uniform(0.1, 0.4) * sky**0.3, sky, clouds)
