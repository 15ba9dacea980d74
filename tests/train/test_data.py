import pickle

import cv2
import numpy as np
import pytest

from train.data.augment import photograph, reframe
from train.data.ball import covered
from train.data.datasets import Corpus
from train.data.pool import ScenePool
from train.data.scenes import Layer, random_object, random_scene, render

SHAPE = 120, 200


def scene(seed):
    return random_scene(np.random.default_rng(seed), SHAPE, 30)


def mismatch(pair, offset=0.0):
    """Mean colour difference between the eyes where both see a point, if disparity were `offset` more."""
    rows, columns = np.indices(pair.disparity.shape[1:], np.float32)
    columns -= np.nan_to_num(pair.disparity[0])
    visible = np.abs(cv2.remap(pair.disparity[1], columns, rows, cv2.INTER_LINEAR) - pair.disparity[0]) < 0.2
    right = cv2.remap(pair.frames[1].astype(np.float32), columns - np.float32(offset), rows, cv2.INTER_LINEAR)
    assert visible.mean() > 0.3
    return np.abs(right - pair.frames[0])[visible & (columns > 2)].mean()


def test_a_flat_layer_lands_half_its_disparity_to_each_side():
    ones = np.ones((4, 10), np.float32)
    pair = render([Layer(np.dstack([200 * ones] * 3), ones, 6 * ones, top=2, left=20)], (8, 40))
    for eye, first in enumerate((23, 17)):
        assert np.argwhere(pair.disparity[eye] == 6).tolist() == [
            [y, first + x] for y in range(2, 6) for x in range(10)
        ]
        assert pair.frames[eye].sum() == 200 * 3 * 40


@pytest.mark.parametrize("seed", range(4))
def test_disparity_is_dense_in_range_and_exact_also_after_reframing(seed):
    pair, rng = render(scene(seed), SHAPE), np.random.default_rng(seed)
    assert pair.disparity.min() >= 0 and pair.disparity.max() <= 30.001
    for view in pair, reframe(rng, pair, (100, 160), 1.0, 40):
        assert mismatch(view) < min(mismatch(view, -0.5), mismatch(view, 0.5))


def test_the_background_is_the_scene_without_the_object():
    thing = random_object(np.random.default_rng(0), (60, 60), (40, 44), solid=True)
    pair, masks = covered(scene(0), thing, SHAPE)
    changed = pair.disparity != render(scene(0), SHAPE).disparity
    assert masks.any() and np.array_equal(changed, masks)


def test_the_cache_holds_the_same_scenes_and_keeps_other_photographs_apart(tmp_path):
    photos = [np.zeros((40, 40, 3), np.uint8)]
    corpora = Corpus(), Corpus(cache=tmp_path), Corpus(photos, cache=tmp_path)
    fresh, stored, other = (ScenePool(corpus, (32, 48), 10, 1).draw(np.random.default_rng(7), 0) for corpus in corpora)
    assert np.array_equal(fresh.frames, stored.frames) and not np.array_equal(stored.frames, other.frames)
    np.testing.assert_allclose(stored.disparity, fresh.disparity, atol=0.01)


def test_a_step_draws_the_same_scenes_whatever_came_before():
    fresh, used = (ScenePool(Corpus(), (32, 48), 10, seed=1) for _ in range(2))
    used.draw(np.random.default_rng(5), 0)
    first, second = (pool.draw(np.random.default_rng(7), 900) for pool in (fresh, pickle.loads(pickle.dumps(used))))
    assert np.array_equal(first.frames, second.frames)
    assert not np.array_equal(first.frames, photograph(np.random.default_rng(0), first.frames))
