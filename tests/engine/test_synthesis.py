"""What fills a background that no frame shows. The depth is supplied, so that only the fill is judged."""

import cv2
import numpy as np
import pytest
import torch

from engine import Origin, StereoEngine
from export.parts.inpaint.lattice import Slides
from tests.engine.scenes import SHAPE, near, views
from tests.engine.things import Thing, backdrop, shown

Y, X = np.indices(SHAPE)
WALL = np.full(SHAPE, 8, np.float32)
FLOOR = np.float32(4 + Y / 12)


@pytest.fixture(scope="module")
def shared_engine():
    with StereoEngine(device="cpu", check_frames=False) as engine:
        yield engine


def fill(engine, shade, disparity=WALL, noise=0, frames=1):
    """`shade` gives a grey level for the left eye's x. Returns the results, the truth, and what was inpainted."""
    truth = np.stack([shade(X + 0.0), shade(X + disparity)])[..., None].repeat(3, 3)
    covered, masks = Thing(170, 130, int(disparity[165, 170]) + 8, (34, 38)).over(truth)
    rng, depth = np.random.default_rng(0), np.where(masks[0], disparity[165, 170] + 8, disparity)
    shots = (np.uint8((covered + rng.normal(0, noise, covered.shape)).round().clip(0, 255)) for _ in range(frames))
    results = [engine.process(*shot, *masks, disparity=depth) for shot in shots]
    return results, truth, ~near(results[0].origins() != Origin.INVENTED, 2)


@pytest.mark.parametrize(
    ("shade", "disparity"),
    [
        (lambda x: 128 + 60 * np.sin((x + 0.6 * Y) / 3), WALL),
        (lambda x: 128 + 40 * np.sin(x / 4) + 40 * np.sin(Y / 3), WALL),
        (lambda x: 128 + 60 * np.tanh((Y - 90 - x / 4) / 1.5), WALL),
        (lambda x: 128 + 60 * np.sin(4 * (x - 160) / FLOOR), FLOOR),
    ],
    ids=["stripes", "a lattice", "a slanting edge", "floorboards"],
)
def test_lines_and_patterns_run_on_in_both_eyes(engine, shade, disparity):
    (result,), truth, inpainted = fill(engine, shade, disparity)
    errors = np.abs(views(result) - truth)[..., 0]
    assert max(error[hole].mean() for error, hole in zip(errors, inpainted, strict=True)) < 10  # a smudge has 35


def test_a_plain_wall_stays_plain_with_the_cameras_noise(engine):
    results, truth, inpainted = fill(engine, lambda x: 120 + x / 10, noise=3)
    error = (views(results[0]) - truth).astype(np.float32)
    assert [2.2 < eye[hole].std() < 3.5 for eye, hole in zip(error, inpainted, strict=True)] == [True, True]
    assert np.abs(cv2.blur(error[0], (9, 9)))[inpainted[0]].max() < 3


def test_the_fill_is_finished_at_once_and_then_holds_still(engine):
    results, _, inpainted = fill(
        engine, lambda x: 128 + 40 * np.sin(x**1.4 / 60) * np.sin(Y**1.4 / 50), noise=3, frames=6
    )
    assert np.abs(np.int16(views(results[-1])) - views(results[0]))[inpainted].mean() < 1


def test_nothing_is_taken_from_a_nearer_surface(engine):
    """A post has the wall's grey and a fine grain, and stands nearer the hole than most of the wall does."""
    post = (X > 235) & (X < 290)
    (result,), _, inpainted = fill(engine, lambda x: 128 + 20 * post * np.sin(2.0 * Y), WALL + 20 * post)
    assert result.left[inpainted[0]].std() < 2


def test_a_slide_is_a_translation_within_its_plane():
    rng, focal = np.random.default_rng(0), 300
    normal, along = np.array([0.1, 0.8, 0.5]), np.array([[1, 0, -0.2], [0, 1, -1.6]])
    points = np.array([0, 0, 2]) + rng.uniform(-0.3, 0.3, (9, 2)) @ along
    (y, x), (then_y, then_x) = ((focal * p[:, 1::-1] / p[:, 2:]).T for p in (points, points + [0.3, 0.2] @ along))
    tilt = normal[1::-1] / (normal @ [x[0], y[0], focal])
    slide = Slides(*torch.tensor([y[0], x[0], then_y[0] - y[0], then_x[0] - x[0], *tilt]))
    found_y, found_x, _ = slide.apply(torch.tensor(y), torch.tensor(x))
    assert np.allclose([found_y, found_x], [then_y, then_x])


def test_no_thin_or_small_part_of_the_object_is_copied_back_in(engine):
    frames, masks = Thing(170, 90, 24, (40, 40)).over(backdrop())
    for x, y in np.random.default_rng(0).uniform((50, 10), (310, 230), (25, 2)):
        frames, dots = Thing(x, y, 24, (2, 3)).over(frames)
        masks |= dots
    assert shown(engine.process(*frames, *masks), masks) == 0
