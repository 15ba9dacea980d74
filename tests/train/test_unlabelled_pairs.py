"""`python -m train` on pairs without ground truth."""

import re

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")

from calibration import Rig
from tests.engine.sources.samples import SHIFT, eyes
from train import __main__ as command
from train.checkpoint import save_checkpoint
from train.data.ball import ball_clip
from train.data.datasets import Corpus
from train.held_out import hold_out, unexplained
from train.models.depth import DepthNet

FAULTS = {
    "swapped": lambda left, right: (right, left),
    "not rectified": lambda left, right: (left, np.roll(right, 4, axis=0)),
    "frames are not rectified": lambda left, right: (left, np.roll(right, 30, axis=0)),
    "not stereo": lambda left, right: (left, left),
}


@pytest.fixture(scope="module")
def pair():
    return next(ball_clip(1, (288, 384)))[0]


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Run the command up to its first step, and return the number of pairs that it would train on."""

    def run(pairs, *options):
        for index, views in enumerate(pairs):
            for eye, view in zip(("left", "right"), views, strict=True):
                (tmp_path / eye).mkdir(exist_ok=True)
                cv2.imwrite(str(tmp_path / eye / f"{index}.png"), view)
        recipes = []
        monkeypatch.setattr(command.Run, "__init__", lambda _, recipe, *rest: recipes.append(recipe))
        monkeypatch.setattr(command.Run, "train", lambda _: None)
        command.main(["depth", "--data", str(tmp_path), "--device", "cpu", *options])
        return len(recipes[0].corpus.unlabelled)

    return run


def test_good_and_blank_pairs_pass_without_a_word(pair, train, caplog):
    assert train([pair, np.zeros_like(pair), np.zeros_like(pair)]) == 3
    assert not caplog.records


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_folder_is_refused_by_name(cause, pair, train, caplog):
    with pytest.raises(SystemExit, match=rf"left.0\.png and .*{cause} \(2 of 2 .*--no-check"):
        train([FAULTS[cause](*pair)] * 2)
    assert not caplog.records
    assert train([], "--no-check") == 2


def test_a_stray_faulty_pair_is_named(pair, train, caplog):
    assert train([pair, pair[::-1], pair]) == 3
    assert len(caplog.records) == 1
    assert "1.png" in caplog.text
    assert "swapped" in caplog.text


def test_raw_pairs_are_rectified_by_their_calibration(pair, train, tmp_path_factory):
    matrices = [np.array([[400, 0, 191.5], [0, 400, row], [0, 0, 1]]) for row in (143.5, 147.5)]
    rig = Rig.from_arrays(matrices[0], None, matrices[1], None, np.eye(3), [-0.06, 0, 0], size=(384, 288), unit="m")
    rig.save(path := tmp_path_factory.mktemp("rig") / "rig.yaml")
    assert train([FAULTS["not rectified"](*pair)] * 2, "--calibration", str(path)) == 2


def test_the_last_pairs_are_held_out_and_scored_before_and_after(pair, train, tmp_path_factory, capsys):
    out = tmp_path_factory.mktemp("run")
    save_checkpoint(out / "best.safetensors", DepthNet(), {})
    assert train([pair] * 5, "--out", str(out)) == 4
    before, after = map(float, re.search(r"([\d.]+)% before, ([\d.]+)% after", capsys.readouterr().out).groups())
    assert before < 25 < after


def test_labelled_pairs_to_validate_on_do_not_stand_in_for_the_users_own():
    corpus, held_out = hold_out(Corpus(validation=["labelled"], unlabelled=list(range(20))))
    assert (corpus.validation, corpus.unlabelled, held_out) == (["labelled"], list(range(18)), [18, 19])


def test_too_few_pairs_to_hold_one_out_are_remarked_on(pair, train, capsys):
    assert train([pair], "--no-check") == 1 and "not measured: it takes 5 or more" in capsys.readouterr().out


def test_the_measure_finds_depth_that_is_wrong_but_consistent():
    frames, truth = np.array(eyes()), np.full((2, 48, 64), SHIFT, np.float32)
    one_eyed = 100 * (SHIFT + 3) / 64  # the columns that the right eye lacks, and half a window
    assert unexplained(frames, truth) < one_eyed and unexplained(frames, truth + 5) > 60
