import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from train.checkpoint import load_checkpoint, save_checkpoint
from train.data.datasets import Corpus
from train.data.scenes import Pair
from train.loop import Run, Settings
from train.papers.dispnet.network import DispNet
from train.papers.stereo_net import protocols
from train.papers.stereo_net.losses import (
    consistency_loss,
    discriminator_loss,
    generator_loss,
    reconstruction_loss,
)
from train.papers.stereo_net.narrow import NarrowContextEncoderRecipe
from train.papers.stereo_net.networks import ContextEncoder, Discriminator, StereoNet, hole_in, patches_of
from train.papers.stereo_net.recipes import ContextEncoderRecipe, StereoNetRecipe
from train.team import join_team

GENERATOR = {"generator.encoder", "generator.fusion", "generator.decoders.0", "generator.decoders.1"}
DISCRIMINATORS = {"discriminators.0", "discriminators.1"}


def wall(shift=6, shape=(128, 128)):
    image = np.random.default_rng(0).integers(256, size=(shape[0], shape[1] + shift, 3), dtype=np.uint8)
    return Pair(np.stack([image[:, :-shift], image[:, shift:]]), np.full((2, *shape), shift, np.float32))


def views():
    return torch.tensor(wall().frames).permute(0, 3, 1, 2).float()


def batch():
    return [torch.randint(256, (2, 2, 128, 128, 3), dtype=torch.uint8)]


def saved(model, folder):
    save_checkpoint(path := folder / type(model).__name__, model, {})
    return path


def reached(model, loss):
    """The parts of the model that `loss` gives a gradient."""
    model.zero_grad()
    loss.backward()
    names = [name for name, weight in model.named_parameters() if weight.grad is not None and weight.grad.any()]
    return {part for part in GENERATOR | DISCRIMINATORS if any(name.startswith(part) for name in names)}


def test_the_published_layers():
    with torch.device("meta"):
        model, discriminator = StereoNet(), Discriminator(64)
        assert model(torch.empty(4, 3, 128, 128)).shape == (4, 3, 64, 64)

    def channels(part):
        return [layer.out_channels for layer in part.modules() if hasattr(layer, "out_channels")]

    assert channels(model.encoder) == [64, 64, 128, 256, 512, 4000]
    assert model.fusion.weight.shape == (4000, 8000, 1, 1)
    assert channels(model.decoders) == 2 * [512, 256, 128, 64, 3]
    assert channels(discriminator) == [64, 128, 256, 512, 1]
    assert sum(weight.numel() for weight in model.parameters()) == 138_654_118


def test_the_published_optimiser():
    recipe = StereoNetRecipe(Corpus(), 0, None)
    (adam,) = recipe.optimizers(recipe.new_model(1))
    assert [adam.defaults[name] for name in ("lr", "betas", "weight_decay")] == [0.0002, (0.5, 0.999), 0]
    assert (recipe.batch_size, recipe.steps, recipe.rate(9, 0.9)) == (128, 159_687, 1)


def test_each_eye_is_filled_from_both_contexts_and_neither_hole():
    inputs = views().requires_grad_()
    StereoNet(2).eval()(inputs)[0].sum().backward()
    assert not (inputs.grad * hole_in(inputs)).any() and inputs.grad[0].any() and inputs.grad[1].any()


def test_the_rim_weighs_ten_times_the_hole():
    truth = torch.zeros(1, 3, 64, 64)
    assert reconstruction_loss(127.5 * (truth + hole_in(truth)), truth) == pytest.approx(56**2 / 64**2)
    assert reconstruction_loss(127.5 * (truth + 1 - hole_in(truth)), truth) == pytest.approx(10 - 10 * 56**2 / 64**2)


def test_the_consistency_loss_vanishes_only_at_the_true_disparity():
    right, wrong = (consistency_loss(views(), patches_of(views()), torch.full((1, 1, 128, 128), d)) for d in (6, -6))
    assert right < 1e-4 and wrong > 0.9


def test_each_loss_reaches_its_own_weights():
    model, inputs = StereoNetRecipe(Corpus(), 0, None).new_model(2).eval(), views()
    left = model.discriminators[0], model(inputs)[:1], patches_of(inputs)[:1]
    assert reached(model, discriminator_loss(*left)) == {"discriminators.0"}
    assert reached(model, generator_loss(*left)) == GENERATOR - {"generator.decoders.1"}
    assert reached(model, consistency_loss(inputs, model(inputs), torch.full((1, 1, 128, 128), 6))) == GENERATOR


@pytest.mark.parametrize(
    ("epochs", "moving", "consistency"),
    [
        ((0, 99), {"generator.fusion"}, False),
        ((100, 299), DISCRIMINATORS, False),
        ((300, 999), GENERATOR | DISCRIMINATORS, False),
        ((1000, 2500), GENERATOR | DISCRIMINATORS, True),
    ],
)
def test_what_each_stage_may_move(tmp_path, epochs, moving, consistency):
    recipe, ablated = (StereoNetRecipe(Corpus(), 0, path) for path in (saved(DispNet(2), tmp_path), None))
    model, frames = recipe.new_model(2), batch()
    for epoch in epochs:
        loss = recipe.loss(model, frames, epoch / 2500)
        assert reached(model, loss) == moving
        assert (loss > ablated.loss(model, frames, epoch / 2500)) == consistency


def test_a_transferred_network_starts_as_its_context_encoder(tmp_path):
    path = saved(ContextEncoder(2), tmp_path)
    source, model = load_checkpoint(path, ContextEncoder), StereoNetRecipe(Corpus(), 0, None).new_model(init=path)
    copies = [(source.encoder, model.generator.encoder)]
    copies += [(source.decoder, part) for part in model.generator.decoders]
    copies += [(source.discriminator, part) for part in model.discriminators]
    for original, copy in copies:
        torch.testing.assert_close(copy.state_dict(), original.state_dict(), rtol=0, atol=0)
    assert len({weight.data_ptr() for weight in model.parameters()}) == len(list(model.parameters()))
    twice = views()[[0, 0]]
    assert (model.eval()(twice) - source(twice)).abs().max() < 1


@pytest.mark.parametrize("kind", [ContextEncoderRecipe, NarrowContextEncoderRecipe])
def test_pre_training_moves_every_weight(tmp_path, kind):
    recipe = kind(Corpus(photos=[wall(shape=(90, 200)).frames[0]]), 0)
    recipe._held_out, model = [wall()], recipe.new_model(2)
    before = [weight.clone() for weight in model.parameters()]
    Run(recipe, model, tmp_path, Settings(steps=2, batch_size=2, bfloat16=False)).train()
    assert not any(map(torch.equal, before, model.parameters()))


def test_the_splits_have_the_papers_sizes():
    training, held_out = protocols.kitti_split(range(42_382))
    assert (len(training), len(held_out), training[1] - training[0]) == (8176, 300, 5) and training[-1] < held_out[0]
    training, held_out = protocols.driving_split(range(4392), lambda frame: not 1000 < frame < 1700)
    assert (len(training), len(held_out)) == (400, 200) and training[-1] < held_out[0]
    assert not any(1000 < frame < 1700 for frame in training + held_out)


def test_section_4_1_resizes_pairs_and_crops_both_eyes_alike():
    protocol = protocols.KittiAndDriving(Corpus(shots=3 * [wall(12, (96, 1280))]), None)
    for crop in protocol.draw(np.random.default_rng(0), 0), *protocol.held_out(2):
        assert crop.frames.shape == (2, 128, 128, 3) and (crop.disparity == 6).all()
        np.testing.assert_array_equal(crop.frames[0, :, 6:], crop.frames[1, :, :-6])


def train_in_a_team(folder):
    with join_team("cpu") as team:
        torch.manual_seed(0)
        recipe = StereoNetRecipe(Corpus(), 0, folder / "DispNet")
        recipe.sample = lambda rng, step: (rng.integers(256, size=(2, 128, 128, 3), dtype=np.uint8),)
        recipe._held_out = recipe._trained_on = [wall()]
        model = recipe.new_model(2)
        Run(recipe, model, folder, Settings(steps=9, batch_size=4, team=team, bfloat16=False)).train()
        torch.save(model.state_dict(), folder / f"rank{team.rank}")


def test_two_processes_under_torchrun_go_through_every_stage_in_step(tmp_path):
    saved(DispNet(2), tmp_path)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "tests.train.papers.test_stereo_net"]
    subprocess.run([*launcher, tmp_path], cwd=Path(__file__).parents[3], check=True)
    torch.manual_seed(0)
    recipe = StereoNetRecipe(Corpus(), 0, tmp_path / "DispNet")
    start, first, second = (recipe.new_model(2) for _ in range(3))
    for rank, model in enumerate((first, second)):
        model.load_state_dict(torch.load(tmp_path / f"rank{rank}"))
    assert torch.equal(*(parameters_to_vector(model.parameters()) for model in (first, second)))
    assert not any(map(torch.equal, start.parameters(), first.parameters()))
    assert load_checkpoint(tmp_path / "best.safetensors", StereoNet).width == 2


if __name__ == "__main__":
    train_in_a_team(Path(sys.argv[1]))
