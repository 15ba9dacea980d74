"""One frame through `StereoEngine` with the shipped models."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration import Rig
from engine import BackendError, InputError, Origin, StereoEngine, StereoFillError
from engine.backends.cpu import onnxruntime
from engine.backends.cpu.runner import CpuRunner
from tests.engine.scenes import BASELINE, FOCAL, SEEDS, SHAPE, clip, hole_psnr, near, rig, views


@pytest.mark.parametrize("quality", ["fast", "best"])
def test_disparity_is_right_in_both_eyes_and_confidence_knows_where(quality):
    engine, doubts = StereoEngine(device="cpu", quality=quality), []
    for frame in (clip(seed=seed)[0] for seed in SEEDS):
        result = engine.process(*frame.frames)
        wrong = np.abs(np.stack([result.disparity, result.right_disparity]) - frame.disparity) > 2
        assert result.disparity.dtype == np.float32 and (wrong.mean((1, 2)) < 0.12).all()
        assert np.array_equal(views(result), frame.frames) and not result.mask.any()
        doubts.append((1 - result.confidence[wrong[0]]).mean() / (1 - result.confidence[~wrong[0]]).mean())
    assert np.mean(doubts) > 2.5


def test_removal_changes_only_the_hole_and_leaves_no_trace_of_the_object(engine):
    frame = clip()[0]
    before = frame.frames.copy()
    result = engine.process(*frame.frames, *frame.masks)
    assert np.array_equal(frame.frames, before)
    assert not ((views(result) != before).any(3) & ~near(frame.masks)).any()
    assert np.array_equal([result.mask, result.right_mask], frame.masks)
    hole = frame.masks[0]
    assert np.median(np.abs(result.disparity - frame.background.disparity[0])[hole]) < 3
    assert np.median(np.abs(result.observed_disparity - frame.disparity[0])[hole]) < 1


def test_a_first_frames_fill_is_nearer_the_truth_than_teleas_on_average(engine):
    gains = []
    for frame in (clip("crossing", 2, seed)[0] for seed in SEEDS):
        engine.reset()
        result = engine.process(*frame.frames, *frame.masks)
        eyes = zip(frame.frames, frame.masks.view(np.uint8), strict=True)
        left, right = (cv2.inpaint(view, mask, 3, cv2.INPAINT_TELEA) for view, mask in eyes)
        gains.append(hole_psnr(result, frame) - hole_psnr(replace(result, left=left, right=right), frame))
    assert np.mean(gains) > 0


@pytest.mark.parametrize("kind", ["crossing", "plain", "standing"])
@pytest.mark.parametrize("slack", [0, 15])
@pytest.mark.parametrize("eye", [0, 1])
def test_one_eyes_mask_finds_the_object_in_the_other(engine, kind, slack, eye):
    frame = clip(kind, 2)[0]
    given_mask = near(frame.masks, slack)[eye]
    result = engine.process(*frame.frames, **{("mask", "right_mask")[eye]: given_mask})
    found = (result.right_mask, result.mask)[eye]
    assert found[frame.masks[1 - eye]].mean() > 0.995 and found.sum() < 2 * given_mask.sum()


def test_an_empty_mask_returns_the_frames_unchanged(engine):
    frames = clip()[0].frames
    assert np.array_equal(views(engine.process(*frames, np.zeros(SHAPE, bool))), frames)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(height=st.integers(1, 90), width=st.integers(1, 130), step=st.sampled_from([1, 2, -1]), seed=st.integers(0, 99))
def test_any_size_stride_and_mask(shared_engine, height, width, step, seed):
    rng = np.random.default_rng(seed)
    frames = clip()[0].frames[:: np.sign(step), ::step, ::step][:, :height, :width]  # a mirror swaps the eyes
    masks = rng.random((2, height, width)) < rng.choice([0, 0.002, 0.3])
    masks[:, :4, :4] = False  # something to fill from
    result = shared_engine.process(*frames, *masks)
    assert result.left.shape == (height, width, 3) and result.disparity.shape == (height, width)
    assert np.isfinite([result.disparity, result.right_disparity, result.confidence]).all()
    assert not ((views(result) != frames).any(3) & ~near(masks)).any()


@pytest.mark.parametrize("value", [0, 255])
def test_blank_frames_give_finite_depth_and_stay_blank(value):
    frames = np.full((2, *SHAPE, 3), value, np.uint8)
    result = StereoEngine(device="cpu").process(*frames, clip()[0].masks[0])
    assert np.isfinite(result.disparity).all() and np.abs(views(result) - frames.astype(int)).max() <= 12


@pytest.mark.parametrize(
    "convert", [lambda m: m * np.uint8(7), lambda m: m * 256, lambda m: m * 1.0, np.ndarray.tolist]
)
def test_any_non_zero_value_marks_the_mask(engine, convert):
    frame = clip()[0]
    assert np.array_equal(engine.process(*frame.frames, convert(frame.masks[0])).mask, frame.masks[0])


def test_a_rig_gives_metres(engine):
    result = StereoEngine(device="cpu", rig=rig()).process(*clip()[0].frames)
    measured = result.disparity > 1
    np.testing.assert_allclose(result.depth[measured], FOCAL * BASELINE / result.disparity[measured], rtol=1e-5)
    assert np.array_equal(result.points()[..., 2], result.depth)
    without = engine.process(*clip()[0].frames)
    assert without.depth is None
    with pytest.raises(InputError, match="rig"):
        without.points()


def test_large_frames_are_matched_small_and_answered_in_their_own_pixels():
    frame = clip()[0]
    result = StereoEngine(device="cpu", max_disparity=160).process(
        *(cv2.resize(v, None, fx=4, fy=4) for v in frame.frames)
    )
    assert np.median(np.abs(result.disparity[2::4, 2::4] - 4 * frame.disparity[0])) < 1.5


def test_results_stay_valid_and_threads_take_turns(engine):
    frames = [clip(length=1, seed=seed)[0].frames for seed in range(101, 105)]  # unrelated, so order cannot matter
    expected = [engine.process(*pair).disparity.copy() for pair in frames]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda pair: engine.process(*pair), frames))
    assert sorted(result.index for result in results) == [4, 5, 6, 7]
    assert np.array_equal([result.disparity for result in results], expected)


@pytest.mark.parametrize(("own", "keyed"), [(False, False), (True, True)])
def test_warmup_leaves_nothing_to_build(monkeypatch, own, keyed):
    with StereoEngine(device="cpu", rig=rig(), remove_nearer_than=0.9 if keyed else None) as engine:
        engine.track(cv2.boundingRect(clip()[0].masks[0].view(np.uint8)))
        engine.warmup(SHAPE[::-1], disparity=own)
        monkeypatch.setattr(onnxruntime, "_session", lambda *_: pytest.fail("a part was loaded after the warm-up"))
        for frame, eyes in zip(clip(), [(), (0,), (1,), (0, 1), ()], strict=False):
            masks = [frame.masks[eye] if eye in eyes else None for eye in (0, 1)]
            result = engine.process(*frame.frames, *masks, disparity=frame.disparity[0] if own else None)
            assert result.mask.any() or not eyes
            engine.track(None)


@pytest.mark.parametrize("geometry", ["rectified", "camera"])
def test_areas_count_where_the_holes_came_from(geometry):
    engine, lower = StereoEngine(device="cpu", geometry=geometry), partial(np.roll, shift=3, axis=0)  # so it rectifies
    assert not any(engine.process(clip()[0].frames[0], lower(clip()[0].frames[1])).origin_areas().values())
    engine.reset()
    first, *_, last = (engine.process(f.frames[0], lower(f.frames[1]), f.masks[0]).origin_areas() for f in clip()[:9])
    assert 1 < sum(first.values()) / clip()[0].masks.sum() < 1.7
    assert first[Origin.EARLIER_FRAME] == 0 < first[Origin.OTHER_EYE] < first[Origin.INVENTED]
    assert last[Origin.EARLIER_FRAME] > 0.7 * sum(last.values())


def test_a_rig_still_rectifies_after_a_frame_was_interrupted(monkeypatch):
    matrix, lens = np.array([[80, 0, 47.5], [0, 80, 31.5], [0, 0, 1]]), np.array([-0.1, 0, 0, 0, 0])
    bent = Rig.from_arrays(matrix, lens, matrix, lens, np.eye(3), [-BASELINE, 0, 0], size=(96, 64))
    engine, frames = StereoEngine(device="cpu", rig=bent), clip()[0].frames[:, :64, :96]
    before = engine.process(*frames)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(CpuRunner, "run", Mock(side_effect=KeyboardInterrupt))
        engine.process(*frames)
    after = engine.process(*frames)
    assert np.array_equal(views(after), views(before)) and np.array_equal(after.disparity, before.disparity)


def test_the_torch_backend_agrees():
    frame = clip()[0]
    choices = {"precision": "fp32"}, {"backend": "torch"}
    ours, theirs = (StereoEngine(device="cpu", **choice).process(*frame.frames, frame.masks[0]) for choice in choices)
    assert np.mean(np.abs(views(ours).astype(int) - views(theirs)) > 2) < 0.002


FRAME, MASK = np.zeros((20, 30, 3), np.uint8), np.zeros((20, 30), bool)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((None, FRAME), "left frame is None"),
        ((FRAME, FRAME[1:]), "differ in size"),
        ((FRAME, FRAME / 255), "uint8, not float64"),
        ((FRAME[..., :2],) * 2, "pixel_format"),
        ((FRAME[:0],) * 2, "outside the limits"),
        ((np.broadcast_to(FRAME[:1, :1], (9000, 9000, 3)),) * 2, "outside the limits"),
        ((FRAME, FRAME, MASK.T), r"mask has shape \(30, 20\)"),
        ((FRAME, FRAME, MASK + 0.01), "mask > 0.5"),
        ((FRAME, FRAME, ~MASK), "whole frame"),
    ],
)
def test_bad_frames_are_named_and_the_engine_carries_on(engine, arguments, cause):
    with pytest.raises(InputError, match=cause):
        engine.process(*arguments)
    assert engine.process(FRAME, FRAME).left.shape == FRAME.shape


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quality": "high"}, "quality must be one of"),
        ({"backend": "cuda"}, "backend must be one of"),
        ({"device": -1}, "device"),
        ({"max_disparity": 0}, "above min_disparity"),
        ({"max_disparity": float("nan")}, "above min_disparity"),
        ({"remove_nearer_than": 0.5}, "calibration"),
        ({"rig": "rig.yaml"}, "Rig.load"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        StereoEngine(**options)


def test_a_missing_backend_is_an_error_and_auto_says_what_it_chose(caplog):
    with caplog.at_level(logging.INFO, "stereofill"), StereoEngine() as engine:
        assert engine.backend in caplog.text
    for options in {"backend": "tensorrt", "device": "cpu"}, {"device": 63}:
        with pytest.raises(BackendError, match="cannot run on device"):
            StereoEngine(**options)
    with pytest.raises(StereoFillError, match="closed"):
        engine.process(FRAME, FRAME)
