"""`shadows=True`, on rendered rooms that were not trained on."""

from functools import cache

import numpy as np
import pytest

from engine import StereoEngine, StereoFrame
from engine.removal.shadows import thumbnail_shape
from tests.engine.backends.agreement import rig
from tests.engine.scenes import SHAPE, near, views

pytest.importorskip("mitsuba")
from train.data.rooms.clips import random_clip

MOVER, STANDING = ("crossing", 0), ("orbit", 6)


@cache
def room(situation, seed):
    return random_clip(np.random.default_rng(seed), situation, 10, SHAPE, focal=210)


def frames(clip):
    return [StereoFrame(*eyes, masks[0]) for eyes, masks in zip(clip.views, clip.object_masks, strict=True)]


def relit(result):
    return np.stack([result.shadow_mask, result.right_shadow_mask])


def removed(result):
    return np.stack([result.mask, result.right_mask])


def gained_db(result, clip, time):
    """For each eye."""
    in_view = clip.shadow_masks[time] & ~near(clip.object_masks[time])
    before, after = ((shown.astype(float) - clip.clean_views[time]) ** 2 for shown in (clip.views[time], views(result)))
    return np.array([10 * np.log10(before[eye][at].mean() / after[eye][at].mean()) for eye, at in enumerate(in_view)])


@pytest.fixture(scope="module")
def shared_engine():
    with StereoEngine(device="cpu", shadows=True) as engine:
        yield engine


@pytest.mark.parametrize(("scene", "least_db"), [(MOVER, 8), (STANDING, 4)])
def test_the_shadow_goes_from_both_eyes_and_all_that_changes_is_reported(engine, scene, least_db):
    clip = room(*scene)
    *_, result = engine.stream(frames(clip))
    assert gained_db(result, clip, -1).min() > least_db
    untouched = ~(relit(result) | near(removed(result), 4))
    assert np.array_equal(views(result)[untouched], clip.views[-1][untouched])
    assert not (relit(result) & removed(result)).any()
    rest = ~near(clip.object_masks[-1] | clip.shadow_masks[-1], 4)
    assert np.mean(np.abs(views(result).astype(int) - clip.clean_views[-1]).max(3)[rest] > 16) < 0.003


def test_an_object_that_casts_no_shadow_has_little_relit(engine):
    clip = room(*STANDING)
    pasted = np.where(clip.object_masks[0][..., None], clip.views[0], clip.clean_views[0])
    result = engine.process(*pasted, clip.object_masks[0, 0])
    assert np.mean((views(result).astype(int) - pasted).max(3)[~near(removed(result))] > 16) < 0.003


def test_it_holds_still_under_noise_and_ends_with_the_mask(engine):
    clip, rng = room(*STANDING), np.random.default_rng(0)
    noisy = (clip.views[-1] + rng.normal(0, 3, (8, *clip.views.shape[1:]))).clip(0, 255).astype(np.uint8)
    results = [engine.process(*eyes, clip.object_masks[-1, 0]) for eyes in noisy]
    in_view = clip.shadow_masks[-1] & ~near(removed(results[-1]), 4)
    added = np.array([views(result)[in_view] for result in results], float) - noisy[:, in_view]
    assert added.mean() > 5 and np.abs(np.diff(added[4:].mean((1, 2)))).max() < 0.5
    for mask in np.zeros(SHAPE, bool), None:
        result = engine.process(*noisy[0], mask)
        assert np.array_equal(views(result), noisy[0]) and not relit(result).any()


def test_frames_without_a_mask_are_the_plate_for_what_enters_later(engine):
    clip = room(*MOVER)
    alone = engine.process(*clip.views[-1], clip.object_masks[-1, 0])
    engine.reset()
    engine.process(*clip.clean_views[-1])
    entered = engine.process(*clip.views[-1], clip.object_masks[-1, 0])
    assert (gained_db(entered, clip, -1) > np.maximum(gained_db(alone, clip, -1) + 2, 8)).all()


def test_offline_the_first_frame_has_the_later_ones_for_a_plate(engine):
    clip = room(*MOVER)
    live = engine.process(*clip.views[0], clip.object_masks[0, 0])
    engine.reset()
    first, *_ = engine.stream(frames(clip), offline=True)
    assert (gained_db(first, clip, 0) > gained_db(live, clip, 0) + 2).all()


def test_views_in_the_cameras_geometry_are_relit_too():
    clip = room(*STANDING)
    with StereoEngine(device="cpu", shadows=True, rig=rig(SHAPE[::-1]), geometry="camera") as engine:
        result = engine.process(*clip.views[-1], clip.object_masks[-1, 0])
    assert gained_db(result, clip, -1).min() > 3
    untouched = ~(near(relit(result), 2) | near(removed(result), 4))
    assert np.array_equal(views(result)[untouched], clip.views[-1][untouched])


def test_it_is_off_by_default():
    clip = room(*STANDING)
    with StereoEngine(device="cpu") as engine:
        result = engine.process(*clip.views[-1], clip.object_masks[-1, 0])
    assert result.shadow_mask is None and not gained_db(result, clip, -1).round(1).any()


def test_thumbnails_keep_the_frames_shape_at_one_area():
    frames = (480, 640), (2560, 2560), (375, 1242), (16, 4000)
    assert list(map(thumbnail_shape, frames)) == [(96, 128), (112, 112), (64, 200), (16, 1752)]
