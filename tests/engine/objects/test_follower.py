"""The follower by itself, on scenes of a kind that it was not trained on."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import FollowedObject
from engine.masks.objects.follower import Follower
from engine.masks.objects.target import View
from export.format.bundle import Bundle
from train.data.clips import CLIPS
from train.data.textures import smooth_noise

SHAPE = 180, 240
FOLLOWER = Follower(Bundle.open())


def iou(mask, truth):
    return 0.0 if mask is None else (mask & truth).sum() / (mask | truth).sum()


def film(kind, length=16):
    """The left eye's inputs and true mask. The disparity is smeared and uneven, as a matcher's is."""
    rng = np.random.default_rng(0)
    for frame in CLIPS[kind](1, length, SHAPE):
        disparity = cv2.GaussianBlur(frame.disparity[0], (0, 0), 1) + 0.2 * smooth_noise(rng, SHAPE, 8)
        yield (frame.frames[0], disparity, np.full(SHAPE, 0.9, np.float32)), frame.masks[0]


def doubled(image):
    """Scenes are drawn at half of a frame's size, which is quicker."""
    return image.repeat(2, 0).repeat(2, 1)


def view_of(colour, disparity, confidence):
    return View(doubled(colour), 2 * doubled(disparity), doubled(confidence))


def follow(clip, slack=5):
    """Each frame's mask or None, true mask and state, from a loose box around the first true mask."""
    results, target = [], None
    for inputs, truth in clip:
        view, truth = view_of(*inputs), doubled(truth)
        box = np.add(cv2.boundingRect(truth.view(np.uint8)), np.multiply(slack, (-2, -2, 4, 4))).tolist()
        target, mask = FOLLOWER.follow(view, target) if target else FOLLOWER.from_box(view, box)
        results.append((mask > 0 if mask.any() else None, truth, FollowedObject.of(target.track).state))
    return results


def card(x=115, angle=0.0, disparity=20.0, tint=(60, 0, -60), wall=5.0):
    """Inputs and true mask for a card before a wall. Both are the same mottled grey, but for the card's `tint`."""
    rng = np.random.default_rng(0)
    behind, face = (128 + 25 * smooth_noise(rng, SHAPE, 6)[..., None] + np.zeros(3) for _ in range(2))
    outline = np.zeros(SHAPE, np.uint8)
    outline[60:110, 95:135] = 1
    pose = cv2.getRotationMatrix2D((115, 85), angle, 1)
    pose[0, 2] += x - 115
    face, outline = (cv2.warpAffine(image, pose, SHAPE[::-1]) for image in (face + tint, outline))
    colour = np.where(outline[..., None], face, behind).clip(0, 255).astype(np.uint8)
    return (colour, np.where(outline, disparity, wall).astype(np.float32), np.ones(SHAPE, np.float32)), outline > 0


@pytest.mark.parametrize("kind", [kind for kind in CLIPS if kind not in ("occluded", "leaving", "cut")])
def test_follows_the_object_and_leaves_little_of_it(kind):
    results = follow(film(kind))
    assert {state for *_, state in results} == {"tracking"}
    assert np.mean([iou(mask, truth) for mask, truth, _ in results]) > (0.7 if kind == "thin" else 0.8)
    assert np.mean([mask[truth].mean() for mask, truth, _ in results]) > 0.95


def test_finds_the_object_again_after_an_occlusion():
    results = follow(film("occluded", 30))
    assert {state for _, truth, state in results if not truth.any()} == {"hidden"}
    assert iou(*results[-1][:2]) > 0.85


def test_a_look_alike_is_not_erased_when_the_object_leaves():
    results = follow(film("leaving", 24))
    assert iou(*results[5][:2]) > 0.85
    assert all(mask is None for mask, truth, _ in results if not truth.any())
    assert results[-1][2] == "lost"


def test_nothing_is_erased_after_a_cut():
    results = follow(film("cut", 24))
    assert [mask is None for mask, *_ in results] == 12 * [False] + 12 * [True]
    assert results[-1][2] == "lost"


@pytest.mark.parametrize(
    "look",
    [{"tint": (0, 0, 0)}, {"disparity": 5.0}, {"disparity": -2.0, "wall": -9.0, "tint": (0, 0, 0)}],
    ids=["depth alone, in grey", "colour alone", "converged cameras"],
)
def test_one_cue_is_enough(look):
    results = follow((card(x, **look) for x in range(80, 160, 8)), slack=10)
    assert min(iou(mask, truth) for mask, truth, _ in results) > 0.85


@pytest.mark.parametrize("rows", [82, 180], ids=["a part", "all of it"])
def test_what_the_matcher_puts_in_the_background_is_still_taken(rows):
    def misjudged(index):
        (colour, disparity, confidence), truth = card(115 + index)
        disparity[: rows * (index > 1)] = 5
        return (colour, disparity, confidence), truth

    assert min(mask[truth].mean() for mask, truth, _ in follow(map(misjudged, range(12)))) > 0.95


def test_follows_an_object_that_turns():
    results = follow(card(angle=angle) for angle in range(0, 120, 5))
    assert min(iou(mask, truth) for mask, truth, _ in results) > 0.85


@pytest.mark.parametrize(
    "gain", [(0.5, 0.5, 0.5), (1.4, 1.4, 1.4), (0.7, 1, 1.3)], ids=["darker", "brighter", "warmer"]
)
def test_a_change_of_exposure_does_not_lose_the_object(gain):
    def exposed(index):
        (colour, *depth), truth = card(80 + index)
        return (np.multiply(colour, gain if 3 <= index < 70 else 1.0).clip(0, 255).astype(np.uint8), *depth), truth

    assert min(iou(mask, truth) for mask, truth, _ in follow(map(exposed, range(75)))) > 0.85


def test_lost_is_final():
    gone = card(x=1000)
    results = follow([card(), *3 * [gone], card(), *10 * [gone], card()])
    assert [state for *_, state in results] == ["tracking", *3 * ["hidden"], "tracking", *9 * ["hidden"], *2 * ["lost"]]
    assert results[-1][0] is None


def test_gives_up_on_an_occluder_that_stays():
    covered = card(x=1000, wall=40.0)
    assert [state for *_, state in follow([card(), *60 * [covered]])][-2:] == ["hidden", "lost"]


def test_a_box_with_nothing_to_cut_out_is_removed_whole():
    blank = np.zeros(SHAPE, np.float32)
    view = view_of(np.zeros((*SHAPE, 3), np.uint8), blank, blank)
    target, first = FOLLOWER.from_box(view, (160, 100, 140, 140))
    for mask in first, FOLLOWER.follow(view, target).mask:
        assert mask[100:240, 160:300].all() and mask.sum() < 148 * 148


def test_a_box_that_dwarfs_the_frame_is_removed_whole():
    assert FOLLOWER.from_box(view_of(*card()[0]), (0, 0, 1e6, 1e6)).mask.all()


def test_a_point_outside_the_view_is_lost():
    target, mask = FOLLOWER.from_point(view_of(*card()[0]), (-200, -200))
    assert FollowedObject.of(target.track).state == "lost" and not mask.any()


def test_a_point_finds_the_whole_object():
    inputs, truth = card()
    assert iou(FOLLOWER.from_point(view_of(*inputs), (200, 130)).mask > 0, doubled(truth)) > 0.85


def test_an_outline_keeps_its_thin_parts_while_nothing_moves():
    inputs, truth = card()
    view, outline = view_of(*inputs), doubled(truth).astype(np.uint8)
    outline[90:120, 228:232] = 1  # a stalk that neither colour nor depth shows
    target, mask = FOLLOWER.from_mask(view, outline)
    for _ in range(5):
        target, mask = FOLLOWER.follow(view, target)
    assert mask[outline > 0].all() and iou(mask > 0, outline > 0) > 0.85


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(-20, 479), st.integers(-20, 359), st.integers(1, 600), st.integers(1, 600))
def test_any_box_that_meets_the_frame_is_cut_from_about_itself(x, y, width, height):
    width, height = width - min(x, 0), height - min(y, 0)
    target, mask = FOLLOWER.from_box(view_of(*card()[0]), (x, y, width, height))
    (rows, columns), slack = np.nonzero(mask), 7 + 0.05 * max(width, height)
    assert x - slack <= columns.min() <= columns.max() <= x + width + slack
    assert y - slack <= rows.min() <= rows.max() <= y + height + slack
    for place in 120, 125:
        target, mask = FOLLOWER.follow(view_of(*card(place)[0]), target)
        assert all(np.isfinite(kept).all() for kept in target)
        assert mask.any() <= (FollowedObject.of(target.track).state == "tracking")
