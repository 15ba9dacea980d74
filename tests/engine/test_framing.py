"""Pixel formats, rectification, and the check on the first frames."""

import cv2
import numpy as np
import pytest

from calibration import Rig
from engine import InputError, StereoEngine
from tests.engine.scenes import BASELINE, FOCAL, SHAPE, clip, near, rig, views


def process(frames, masks=(), **options):
    with StereoEngine(device="cpu", **options) as engine:
        return engine.process(*frames, *masks)


def to_nv12(view):
    planar = cv2.cvtColor(view, cv2.COLOR_BGR2YUV_I420)
    return np.vstack([planar[:240], planar[240:].reshape(2, -1).T.reshape(120, 320)])


FORMATS = {
    "rgb": (lambda view: view[..., ::-1], cv2.COLOR_RGB2BGR),
    "bgra": (lambda view: np.dstack([view, view[::-1, :, 0]]), cv2.COLOR_BGRA2BGR),
    "nv12": (to_nv12, cv2.COLOR_YUV2BGR_NV12),
    "grey": (lambda view: cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_pixel_format_comes_back_as_itself(name):
    frame, (pack, to_bgr) = clip()[0], FORMATS[name]
    packed = np.stack([pack(view) for view in frame.frames])
    result = process(packed, frame.masks, pixel_format=name.replace("grey", "bgr"))
    before, after = (np.stack([cv2.cvtColor(view, to_bgr) for view in pair]) for pair in (packed, views(result)))
    reach = near(frame.masks, 4)
    assert result.left.shape == packed.shape[1:] and np.array_equal(before[~reach], after[~reach])
    fills = after, views(process(before, frame.masks))  # whose texture may be copied from other places
    ours, as_bgr = (np.stack([cv2.blur(view, (9, 9)) for view in fill]) for fill in fills)
    assert np.abs(ours.astype(int) - as_bgr)[frame.masks].mean() < 6
    if name == "bgra":
        assert np.array_equal(views(result)[..., 3], packed[..., 3])


@pytest.fixture(scope="module")
def lens():
    """A rig with distortion and a tilted right camera, and what it would capture of a rectified frame."""
    matrix, distortion = np.array([[FOCAL, 0, 161], [0, FOCAL, 118], [0, 0, 1]]), [-0.2, 0.03, 0, 0, 0]
    turn = cv2.Rodrigues(np.array([0.04, 0, 0.06]))[0]
    real = Rig.from_arrays(matrix, distortion, matrix, distortion, turn, [-BASELINE, 0, 0], size=SHAPE[::-1])
    maps = real.rectification(SHAPE[::-1]).inverse_maps()

    def capture(images):
        pairs = zip(images.astype(np.uint8), maps, strict=True)
        return np.stack([cv2.remap(i, m, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for i, m in pairs])

    return real, capture(clip()[0].frames), capture(clip()[0].masks) > 0


def test_a_rig_rectifies_frames_and_masks(lens):
    real, raw, masks = lens
    frame, result = clip()[0], process(raw, masks[:1], rig=real)
    assert np.median(np.abs(result.observed_disparity - frame.disparity[0])) < 0.5
    assert np.mean(result.mask != frame.masks[0]) < 0.005
    assert np.median(np.abs(result.left.astype(int) - frame.frames[0])) <= 3


def test_camera_geometry_keeps_the_raw_pixels(lens):
    real, raw, masks = lens
    result = process(raw, masks[:1], rig=real, geometry="camera")
    changed, removed = (views(result) != raw).any(3), np.stack([result.mask, result.right_mask])
    assert changed[masks].mean() > 0.98 and removed[masks].mean() > 0.995
    assert not (changed & ~near(removed, 2)).any()
    assert np.array_equal(views(process(raw, rig=real, geometry="camera")), raw)


def test_swapped_eyes_are_put_right_with_their_mask(lens, caplog):
    real, raw, masks = lens
    assert np.array_equal(views(process(raw[::-1], masks[::-1], rig=real)), views(process(raw, masks, rig=real)))
    assert "swapped" in caplog.text


def test_swapped_eyes_with_no_rig_never_give_depth_as_they_are(caplog):
    frame = clip("standing", 2)[0]
    assert np.array_equal(views(process(frame.frames[::-1])), frame.frames) and "swapped" in caplog.text
    with pytest.raises(InputError, match="swapped"):
        process([frame.frames[0], np.roll(frame.frames[0], 9, 1)])  # a flat scene has no ground to tell by


def test_a_small_vertical_offset_is_corrected(caplog):
    frame = clip()[0]
    result = process([frame.frames[0], np.roll(frame.frames[1], 5, 0)])
    assert np.median(np.abs(result.disparity - frame.disparity[0])) < 0.5 and "not rectified" in caplog.text


def test_converged_cameras_give_negative_disparity():
    frame = clip("standing", 2)[0]
    result = process([frame.frames[0][:, 20:], frame.frames[1][:, :-20]])
    assert np.median(np.abs(result.disparity - (frame.disparity[0][:, 20:] - 20))) < 0.5


def test_a_minimum_that_was_set_is_kept_with_a_notice(caplog):
    result = process(clip("standing", 2)[0].frames, min_disparity=24)
    assert result.disparity.min() >= 24 and "lower min_disparity" in caplog.text


def test_frames_that_cannot_be_corrected_are_refused_every_time(lens):
    left, right = clip()[0].frames
    for options, other, cause in [
        ({}, left, "not stereo"),
        ({}, clip(seed=103, length=2)[0].frames[1], "not stereo"),
        ({}, np.roll(right, 30, 0), "not rectified"),
        ({"rig": lens[0]}, right, "not rectified"),
        ({"rig": rig()}, np.roll(right, 8, 0), "drifted"),
    ]:
        engine = StereoEngine(device="cpu", **options)
        for _ in range(2):
            with pytest.raises(InputError, match=cause):
                engine.process(left, other)


def test_the_check_waits_for_contrast_and_starts_afresh_at_a_reset():
    frames = clip("standing", 2)[0].frames
    with StereoEngine(device="cpu") as engine:
        engine.process(*0 * frames)
        assert np.array_equal(views(engine.process(*frames[::-1])), frames)
        engine.reset()
        assert np.array_equal(views(engine.process(*frames)), frames)


def test_a_dim_noisy_pair_and_a_scene_at_infinity_are_stereo():
    frames, rng = clip("standing", 2)[0].frames, np.random.default_rng(0)
    for pair, noise in (0.25 * frames + 20, 10), (frames[[0, 0]], 2):
        noisy = (pair + rng.normal(0, noise, (2, *SHAPE, 1))).clip(0, 255).astype(np.uint8)
        assert np.array_equal(views(process(noisy)), noisy)
    assert np.median(process(frames[[0, 0]], check_frames=False).disparity) < 0.5


def test_a_scene_nearer_than_the_range_widens_it_or_is_named(caplog):
    frame = clip("standing", 2)[0]
    pair = frame.frames[0][:, :-60], frame.frames[1][:, 60:]
    assert np.median(np.abs(process(pair).disparity - (frame.disparity[0][:, :-60] + 60))) < 1
    process(pair, max_disparity=32)
    assert "raise max_disparity" in caplog.text


def test_rows_that_are_a_pixel_off_are_mended_for_the_matcher_alone():
    left, right = clip()[0].frames
    lower = np.concatenate([right[:1], right[:-1]])
    true, mended, unmended = (
        StereoEngine(device="cpu", check_frames=check).process(left, eye)
        for eye, check in ((right, True), (lower, True), (lower, False))
    )
    errors = [np.abs(result.disparity - true.disparity).mean() for result in (mended, unmended)]
    assert errors[0] < 0.6 * errors[1] and np.array_equal(mended.right, lower)
