"""Depth for a compositor: in the views' own geometry, and as a depth buffer."""

import cv2
import numpy as np
import pytest

from calibration import Rig
from engine import InputError, StereoEngine
from engine.depth.metric import depth_buffer
from tests.engine.scenes import BASELINE, FOCAL, SHAPE, rig
from tests.engine.things import backdrop

MATRIX = np.array([[FOCAL, 0, 159.5], [0, FOCAL, 119.5], [0, 0, 1]])
LENS = np.array([-0.25, 0.05, 0, 0, 0])


@pytest.mark.parametrize("far", [50, np.inf])
def test_the_buffer_is_what_a_perspective_projection_writes(far):
    near, z = 0.2, np.float32([0.2, 0.5, 3, 50])
    a, b = (-1, -2 * near) if far == np.inf else (-(far + near) / (far - near), -2 * far * near / (far - near))
    window = ((a * -z + b) / z + 1) / 2  # glFrustum's third row, and the default depth range
    assert depth_buffer(z, near, far, False) == pytest.approx(window, abs=1e-6)
    assert depth_buffer(z, near, far, True) == pytest.approx(1 - window, abs=1e-6)
    assert depth_buffer(np.float32([0.1, np.inf, np.nan]), near, far, False).tolist() == [0, 1, 1]


@pytest.mark.parametrize("planes", [(0, 1), (2, 1), (np.nan, 1)])
def test_planes_out_of_order_are_refused(planes):
    with pytest.raises(InputError, match="near < far"):
        depth_buffer(np.ones(1, np.float32), *planes, False)


def test_rectified_views_have_the_rectified_depth_and_metres_need_a_rig(engine):
    result = StereoEngine(device="cpu", rig=rig()).process(*backdrop())
    assert np.array_equal(result.view_depth()[0], result.depth)
    assert np.array_equal(result.view_depth()[1], result.rectification.depth(result.right_disparity))
    with pytest.raises(InputError, match="rig"):
        engine.process(*backdrop()).view_depth()


def test_raw_views_have_each_pixels_depth_along_their_own_cameras_axis():
    turn = cv2.Rodrigues(np.array([0.03, 0.1, 0.02]))[0]
    raw = Rig.from_arrays(MATRIX, LENS, MATRIX, LENS, turn, [-BASELINE, 0.002, 0.006], size=SHAPE[::-1], unit="m")
    rectification = raw.rectification(SHAPE[::-1])
    disparity = np.tile(np.float32(14 + np.arange(SHAPE[0]) / 16)[:, None], SHAPE[1])  # a floor
    with StereoEngine(device="cpu", rig=raw, geometry="camera", check_frames=False) as engine:
        depth = engine.process(*np.full((2, *SHAPE, 3), 99, np.uint8), disparity=disparity).view_depth()
    points = rectification.points(disparity)[40:200:9, 80:280:9].reshape(-1, 3) @ rectification.rotations[0]
    for eye, own in enumerate([points, points @ turn.T + [-BASELINE, 0.002, 0.006]]):
        x, y = cv2.projectPoints(own, np.zeros(3), np.zeros(3), MATRIX, LENS)[0][:, 0].round().astype(int).T
        assert depth[eye, y, x] == pytest.approx(own[:, 2], rel=0.012)
    assert 0 < np.isnan(depth).mean() < 0.4
