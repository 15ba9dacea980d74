"""The unlearned parts of relighting, on a textured wall whose shadow is known."""

import cv2
import numpy as np
import pytest
import torch

from export.format.vocabulary import LEDGER_AGE, fresh_entry
from export.parts import load_module
from train.models.shadow_cues import BLACK

HEIGHT, WIDTH, SMALL, DISPARITY, GAIN = 96, 128, (24, 32), 8, 0.5
SHADOW, OBJECT = np.s_[42:70, 38:78], np.s_[8:32, 48:72]


def run(part, **inputs):
    module = load_module(part, None)
    outputs = module(*(torch.as_tensor(inputs[name]) for name in module.inputs))
    return {name: output.numpy() for name, output in zip(module.outputs, outputs, strict=True)}


def in_both_eyes(left):
    return np.stack([left, np.roll(left, -DISPARITY, 1)])


def shrunk(picture, shape=SMALL):
    return cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_AREA)


def scene(region=SHADOW, thing=OBJECT, exposure=0.0):
    """The lit frames, and the inputs of `relight` with the true gain."""
    lit = 150 + 10 * np.random.default_rng(0).standard_normal((HEIGHT, WIDTH, 1)).repeat(3, 2)
    gain, mask = np.zeros((HEIGHT, WIDTH, 3), np.float32), np.zeros((HEIGHT, WIDTH), np.uint8)
    gain[region], mask[thing], lit[thing] = GAIN, 1, (40, 60, 200)
    as_seen = cv2.GaussianBlur(gain, (0, 0), 1)  # by a lens
    frames = in_both_eyes(((lit + BLACK) * np.exp(exposure - as_seen) - BLACK).round().astype(np.uint8))
    masks = in_both_eyes(mask)
    cells = {**run("locate", masks=masks), "disparity": np.full((2, *SMALL), DISPARITY, np.float32)}
    colours, frame = np.stack([shrunk(eye) for eye in frames]), np.float32([HEIGHT, WIDTH])
    thumbnails = run("shadow_thumbnails", colours=colours, **cells, frame=frame)
    return in_both_eyes(lit), {"frames": frames, "masks": masks, **thumbnails, "gain": shrunk(gain).transpose(2, 0, 1)}


def plate(now, then, exposure=0.0, fit=1.0, shift=0.0):
    """With `then` as the last frame, and an empty slot for the inpainted one."""
    ledger = np.stack([fresh_entry(), 0 * fresh_entry()])
    ledger[0, [3, LEDGER_AGE - 1, LEDGER_AGE, LEDGER_AGE + 1]] = 2 * shift / WIDTH, exposure, 2, fit
    empty = np.zeros((2, 8, *SMALL), np.float32)
    (bank,) = run("store_shadow", **then, keyframe_shadows=empty, slot=np.float32([1, 0])).values()
    return run("plate", **now, keyframe_shadows=bank, ledger=ledger)


def test_a_sharp_shadow_leaves_both_eyes_with_their_texture_and_no_line():
    lit, inputs = scene()
    relit = run("relight", **inputs)["relit"]
    for eye, region in enumerate([SHADOW, np.s_[42:70, 38 - DISPARITY : 78 - DISPARITY]]):
        assert np.corrcoef(relit[eye][region].ravel(), lit[eye][region].ravel())[0, 1] > 0.8
        assert relit[eye][region].std() == pytest.approx(lit[eye][region].std(), rel=0.15)
    assert np.abs(cv2.blur(np.hstack(relit - lit), (5, 1))).max() < 20  # the shadow is 62 grey levels deep


def test_only_what_is_reported_changes_and_never_the_object():
    _, inputs = scene(np.s_[20:70, 38:78])
    relit, changed = run("relight", **inputs).values()
    assert np.array_equal(relit[changed == 0], inputs["frames"][changed == 0])
    assert changed[0][34:70, 38:78].all() and not (changed & inputs["masks"]).any() and not changed[:, 84:].any()
    assert (relit >= inputs["frames"]).all()


def test_the_plate_shows_the_gain_of_a_mover_whatever_the_exposure():
    (_, now), (_, then) = scene(), scene(np.s_[42:70, 90:120], np.s_[8:32, 96:120], exposure=0.2)
    found = plate(now, then, exposure=0.2)
    below = np.s_[:, 10:, :20]
    assert found["known"][below[1:]].all() and not found["known"][2:8, 24:30].any()
    assert np.abs(found["plate"] - found["logs"] - now["gain"])[below].max() < 0.04
    assert found["weight"].max() < 0.01
    assert not plate(now, then, fit=0.1)["known"].any()


def test_a_frame_that_shows_the_object_in_place_but_unmasked_is_no_plate():
    (_, now), (_, then) = scene(), scene()
    then["thumbnails"][:, 3] = 0
    found = plate(now, then)
    assert not found["known"].any() and not found["weight"].any()


def test_a_standing_objects_gain_follows_the_camera_until_the_picture_changes():
    _, now = scene()
    then = {name: np.roll(now[name], 3, -1) for name in ("thumbnails", "gain")}
    found = plate(now, then, shift=12)
    steady = run("steady_shadow", **found, gain=0 * now["gain"])["steady"]
    assert not found["known"].any()
    assert 0.7 < steady.sum() / now["gain"].sum() < 1 and steady[now["gain"] == 0].max() < 1e-3
    _, unshaded = scene(np.s_[:0])
    assert run("steady_shadow", **plate(unshaded, then, shift=12), gain=0 * now["gain"])["steady"].max() < 0.02
