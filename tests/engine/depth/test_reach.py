"""A CPU searches half the range while that will do, and still finds what enters in its first frame."""

import numpy as np
import pytest

from engine import StereoEngine
from engine.backends.cpu.runner import CpuRunner
from tests.engine.things import Thing, backdrop

LARGE = 480, 640


@pytest.fixture(scope="module")
def shared_engine():
    with StereoEngine(device="cpu", check_frames=False, max_disparity=128) as engine:
        yield engine


@pytest.fixture
def searched(monkeypatch):
    """How many levels each search has had."""
    counts, run = [], CpuRunner.run

    def counting(self, part, **inputs):
        counts.extend([len(inputs["levels"])] if "levels" in inputs else [])
        return run(self, part, **inputs)

    monkeypatch.setattr(CpuRunner, "run", counting)
    return counts


def test_a_far_scene_gets_half_the_range_and_the_same_depth(engine, searched):
    first, second = (engine.process(*backdrop(1, LARGE)).disparity for _ in range(2))
    assert searched == [32, 16]
    assert np.mean(np.abs(first - second) > 1) < 0.02


@pytest.mark.parametrize("radii", [(60, 80), (12, 12), (5, 120)], ids=["large", "small", "thin"])
@pytest.mark.parametrize("disparity", [66, 120])
def test_what_enters_is_found_at_once_and_the_range_shrinks_after_it(engine, searched, radii, disparity):
    empty = backdrop(1, LARGE)
    frames, masks = Thing(400, 240, disparity, radii).over(empty)
    alone = engine.process(*frames).disparity
    engine.reset()
    results = [engine.process(*pair) for pair in (empty, empty, frames, *[empty] * 7)]
    assert searched[1:4] == [32, 16, 32] and searched[-1] == 16
    found, found_alone = (np.mean(np.abs(map_[masks[0]] - disparity) < 2) for map_ in (results[2].disparity, alone))
    assert found > found_alone - 0.05


def test_so_is_a_thing_of_the_walls_own_grey_with_a_faint_texture(engine):
    wall = np.uint8(backdrop(1, LARGE) / 20 + 114)
    frames, masks = Thing(400, 240, 90, (50, 60), grain=3, colour=(120,) * 3).over(wall)
    result = [engine.process(*pair) for pair in (wall, wall, frames)][-1]
    assert np.median(result.disparity[masks[0]]) == pytest.approx(90, abs=2)
