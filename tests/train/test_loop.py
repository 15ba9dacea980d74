import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn.utils import parameters_to_vector

from export.format.bundle import SHIPPED
from tests.engine.scenes import clip
from train.__main__ import main
from train.checkpoint import load_checkpoint, read_record
from train.data.datasets import Corpus, load_corpus
from train.data.pool import ScenePool
from train.loop import Run, Settings
from train.models.completion import CompletionNet
from train.models.depth import DepthNet
from train.models.fill import FillNet
from train.models.fine_depth import FineDepthNet
from train.recipes.recipe import Recipe
from train.teacher import model_labelled


class Halving(Recipe):
    """Learns to halve its input. It stops the process at step `crash`."""

    learning_rate, batch_size, crash = 0.05, 2, None

    def new_model(self):
        torch.manual_seed(0)
        model = torch.nn.Conv2d(6, 6, 1)
        model.width = 6
        return model

    def sample(self, rng, step):
        if step == self.crash:
            raise KeyboardInterrupt
        return (rng.standard_normal((6, 4, 4), np.float32),)

    def loss(self, model, batch, progress=0):
        return (model(batch[0]) - batch[0] / 2).square().mean()

    def validate(self, model):
        return {"error": self.loss(model, [torch.eye(6).view(6, 6, 1, 1)]).item()}


def train(folder, crash=None, **settings):
    recipe = Halving(Corpus(), 0)
    recipe.crash = crash
    run = Run(recipe, recipe.new_model(), folder, Settings(bfloat16=False, **settings))
    run.train()
    return run


def test_training_converges(tmp_path):
    train(tmp_path, steps=200)
    assert read_record(tmp_path / "best.safetensors")["validation"]["error"] < 0.001


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", crash=7, steps=12, save_every_s=0)
    resumed, whole = (train(tmp_path / name, steps=12, save_every_s=0) for name in ("broken", "whole"))
    assert torch.equal(resumed.model.weight, whole.model.weight)
    steps = [json.loads(line)["steps"] for line in (tmp_path / "broken" / "log.jsonl").read_text().splitlines()]
    assert steps[:12] == list(range(1, 13))


def test_a_run_is_not_resumed_under_another_seed_or_from_a_damaged_state(tmp_path):
    train(tmp_path, steps=2)
    with pytest.raises(ValueError, match="another --seed and --init"):
        train(tmp_path, steps=4, seed=1, init=tmp_path / "best.safetensors")
    with pytest.raises(ValueError, match="another --calibration"):
        train(tmp_path, steps=4, calibration=1)
    (tmp_path / "state.pt").write_bytes((tmp_path / "state.pt").read_bytes()[:99])
    with pytest.raises(ValueError, match="damaged"):
        train(tmp_path, steps=4)


def test_weights_that_must_be_beaten_stay_if_training_makes_them_worse(tmp_path, monkeypatch):
    errors = iter([1.0, 2.0])
    monkeypatch.setattr(Halving, "validate", lambda *_: {"error": next(errors)})
    assert train(tmp_path, steps=3, beat_init=True).progress.step == 3
    assert read_record(tmp_path / "best.safetensors")["steps"] == 0


def test_a_spent_time_budget_trains_no_further(tmp_path):
    first = train(tmp_path, minutes=0.002).progress
    assert first.step > 0 and train(tmp_path, minutes=0.002).progress.step == first.step


@pytest.mark.parametrize(
    ("recipe", "architecture"),
    [("depth", DepthNet), ("depth-best", FineDepthNet), ("completion", CompletionNet), ("fill", FillNet)],
)
def test_each_recipe_moves_every_weight(tmp_path, monkeypatch, recipe, architecture):
    monkeypatch.setattr(ScenePool, "held_out", lambda pool, _: [pool.draw(np.random.default_rng(0), 0)])
    main([recipe, "--steps", "2", "--batch-size", "1", "--float32", "--out", str(tmp_path)])
    torch.manual_seed(0)
    trained, initial = load_checkpoint(tmp_path / "best.safetensors", architecture), architecture()
    exact = torch.load(tmp_path / "state.pt")["model"]
    assert not any(torch.equal(exact[name], weight) for name, weight in initial.named_parameters())
    assert all(torch.equal(exact[name].half().float(), weight) for name, weight in trained.named_parameters())
    with pytest.raises(SystemExit, match="another recipe"):
        main(["fill-best", "--out", str(tmp_path)])


def test_a_version_1_checkpoint_opens():
    path = Path(__file__).with_name("checkpoint_v1.safetensors")
    assert load_checkpoint(path, CompletionNet).width == 1 and read_record(path) == {
        "architecture": "CompletionNet",
        "width": 1,
        "steps": 0,
    }
    with pytest.raises(ValueError, match="holds a CompletionNet"):
        load_checkpoint(path, DepthNet)


@pytest.mark.parametrize(("metadata", "cause"), [(None, "not a stereofill"), ('{"format_version": 99}', "upgrade")])
def test_other_files_are_refused_by_name(tmp_path, metadata, cause):
    save_file({"weight": torch.zeros(1)}, tmp_path / "other", metadata and {"stereofill": metadata})
    with pytest.raises(ValueError, match=cause):
        load_checkpoint(tmp_path / "other", FillNet)


def test_two_processes_under_torchrun_train_as_one_does(tmp_path, request):
    options = ["depth", "--steps=3", "--batch-size=2", "--width=8", "--float32", "--device=cpu", "--out"]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "train"]
    subprocess.run([*launcher, *options, tmp_path / "two"], cwd=Path(__file__).parents[2], check=True)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)  # as torchrun does; Muon magnifies the rounding of sums in another order
    main([*options, str(tmp_path / "one")])
    torch.manual_seed(0)
    start = parameters_to_vector(DepthNet(8).parameters())
    one, two = (DepthNet(8) for _ in range(2))
    for model, name in (one, "one"), (two, "two"):
        model.load_state_dict(torch.load(tmp_path / name / "state.pt")["model"])
    alone, together = (parameters_to_vector(model.parameters()) - start for model in (one, two))
    assert (together - alone).norm() < 0.02 * alone.norm()


def test_the_shipped_weights_are_fine_tuned_on_pairs_with_no_ground_truth(tmp_path, monkeypatch):
    monkeypatch.setattr(ScenePool, "held_out", lambda pool, _: [pool.draw(np.random.default_rng(0), 0)])
    frame = clip()[0]
    for eye, view in zip(("left", "right"), frame.frames, strict=True):
        (tmp_path / "mine" / eye).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "mine" / eye / "0.png"), view)
    main(["depth", "--init", "shipped", "--data", str(tmp_path / "mine"), "--steps", "4", "--out", str(tmp_path)])
    record = read_record(tmp_path / "best.safetensors")
    assert record["unlabelled_pairs"] == 1 and record["validation"]["procedural_bad2"] < 30

    teacher = load_checkpoint(SHIPPED / "depth_best.safetensors", FineDepthNet)
    error = np.abs(model_labelled(load_corpus(tmp_path / "mine").unlabelled, teacher)[0].disparity - frame.disparity)
    assert np.isfinite(error).mean() > 0.5 and np.mean(error[np.isfinite(error)] > 2) < 0.02
