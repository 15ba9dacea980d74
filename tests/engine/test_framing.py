"""Pixel formats and rectification."""

import cv2
import numpy as np
import pytest

from calibration import Rig
from engine import StereoEngine
from tests.engine.scenes import BASELINE, FOCAL, SHAPE, clip, near, views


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
    order = -1 if name == "rgb" else 1  # the parts take any order of colours as it comes, and choose sources by it
    fills = after, views(process(before[..., ::order], frame.masks))[..., ::order]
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
