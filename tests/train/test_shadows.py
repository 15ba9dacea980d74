"""The shadow network and what it learns from."""

import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

from export.format.bundle import Bundle
from train.checkpoint import load_checkpoint
from train.data.datasets import Corpus
from train.data.shadow_pool import ShadowPool
from train.models.shadows import ShadowNet
from train.recipes.shadows import ShadowRecipe

pytest.importorskip("mitsuba")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return Corpus(cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def batch(corpus):
    recipe = ShadowRecipe(corpus, seed=5)
    return recipe, default_collate([recipe.sample(np.random.default_rng(seed), step=0) for seed in (0, 0, 1)])


def test_a_thing_only_darkens_and_a_stage_is_the_same_from_the_cache(corpus):
    rendered, stored = (ShadowPool(corpus, seed=5).stage(3) for _ in range(2))
    assert np.array_equal(rendered, stored)
    darkening = (stored["unshaded"].astype(int) - stored["view"])[~stored["mask"]]
    assert np.mean(darkening < -2) < 1e-3 and 0.001 < np.mean(darkening > 5) < 0.3


def test_an_example_depends_on_its_seed_alone_and_the_shipped_network_beats_an_untrained_one(batch):
    recipe, tensors = batch
    assert all(torch.equal(each[0], each[1]) for each in tensors)
    torch.manual_seed(0)
    untrained, shipped = ShadowNet(), load_checkpoint(Bundle.open().checkpoint("shadows"), ShadowNet)
    loss = recipe.loss(untrained, tensors, 0)
    loss.backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in untrained.parameters())
    assert recipe.loss(shipped, tensors, 0) < loss


def test_the_gain_needs_no_calibration(batch):
    network = load_checkpoint(Bundle.open().checkpoint("shadows"), ShadowNet)
    logs, mask, disparity, plate, known = (each.reshape(3, 96, 128, -1).permute(0, 3, 1, 2) for each in batch[1][:5])
    gain, converged = (network(logs, mask, each, plate, known)[0] for each in (disparity, disparity / 64 - 0.3))
    assert gain.max() > 0.05 and (gain - converged).abs().max() < 0.02
