"""Things that are nearer than the fine range are found, or else called near and unsure."""

import numpy as np
import pytest

from engine import StereoEngine
from tests.engine.scenes import BASELINE, FOCAL, SHAPE, clip, near, rig
from tests.engine.things import Thing, backdrop, shown

LARGE = 480, 640
RANGE = 128  # by default, a fifth of the width


@pytest.fixture(scope="module")
def shared_engine():
    with StereoEngine(device="cpu", check_frames=False) as engine:
        yield engine


@pytest.fixture
def depth(shared_engine):
    def run(frames):
        shared_engine.reset()
        result = shared_engine.process(*frames)
        return np.stack([result.disparity, result.right_disparity]), result.confidence

    return run


HALF_MATCHED = pytest.mark.xfail(reason="the coarse pass matches only the half that is not before a dark blot")


@pytest.mark.parametrize(
    ("disparity", "grain"),
    [(140, 3), (140, 20), (220, 3), pytest.param(220, 20, marks=HALF_MATCHED), (315, 3), (315, 20)],
)
def test_depth_reaches_half_the_width(depth, disparity, grain):
    frames, masks = Thing(480, 240, disparity, (70, 90), grain).over(backdrop(0, LARGE))
    found, _ = depth(frames)
    assert abs(np.median(found[masks]) - disparity) < 4 and np.mean(found[masks] > RANGE) > 0.99
    assert np.mean(found[~near(masks, 24)] > RANGE) < 0.01


@pytest.mark.parametrize(("x", "disparity"), [(110, 250), (540, 440)], ids=["in one eye", "beyond half the width"])
def test_what_cannot_be_matched_is_near_and_unsure(depth, x, disparity):
    frames, masks = Thing(x, 240, disparity, (70, 90)).over(backdrop(0, LARGE))
    found, confidence = depth(frames)
    assert np.mean(found[masks] > 100) > 0.97 and np.mean(confidence[masks[0]] == 0) > 0.97


def pattern(kind):
    y, x = np.indices(LARGE)
    shades = {
        "wall": lambda x: x / 40,
        "stripes": lambda x: 60 * (x // 20 % 2),
        "tiles": lambda x: 60 * ((x // 50 + y // 50) % 2),
        "burnt out": lambda x: 100 + 100 * np.sin(x / 90 + y / 70),
    }
    eyes = np.stack([100 + shades[kind](x), 0.85 * (100 + shades[kind](x + 14))])[..., None]
    return (eyes + np.random.default_rng(0).normal(0, 2, (2, *LARGE, 3))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("kind", ["wall", "stripes", "tiles", "burnt out"])
def test_plain_and_repeated_surfaces_have_no_near_patches(depth, kind):
    found, confidence = depth(pattern(kind))
    assert np.mean(found > RANGE + 4) < 0.001 and confidence.min() > 0


def test_a_scene_within_the_range_has_the_same_depth_without_the_coarse_pass():
    frames = clip()[0].frames
    default, ranged = (StereoEngine(device="cpu", max_disparity=high).process(*frames) for high in (None, SHAPE[1] / 5))
    assert np.array_equal(default.disparity, ranged.disparity)


@pytest.mark.parametrize("max_disparity", [None, 64])
def test_the_key_keeps_a_thing_that_comes_too_near_for_the_range(max_disparity):
    options = {"rig": rig(), "remove_nearer_than": FOCAL * BASELINE / 32, "max_disparity": max_disparity}
    with StereoEngine(device="cpu", **options) as engine:
        engine.process(*backdrop())
        for disparity in 50, 80, 120, 150, 200:
            frames, masks = Thing(260, 120, disparity, (40, 55)).over(backdrop())
            assert shown(engine.process(*frames), masks) < 0.01, disparity
