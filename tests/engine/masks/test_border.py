"""With `geometry="camera"`, things go from the raw frames' borders, which the rectified view leaves out."""

import cv2
import numpy as np
import pytest

from calibration import Rig
from engine import StereoEngine
from tests.engine.scenes import near, views
from tests.engine.things import Thing, backdrop, shown

SIZE = 640, 480
CAMERA, BARREL = np.array([[400, 0, 319.5], [0, 400, 239.5], [0, 0, 1]]), [-0.28, 0.07, 0, 0, 0]
RIG = Rig.from_arrays(CAMERA, BARREL, CAMERA, BARREL, np.eye(3), [-0.1, 0, 0], size=SIZE, unit="m")


@pytest.fixture(scope="module")
def scene():
    """The raw frames, and each pixel's rectified place."""
    places, wider = RIG.rectification(SIZE).inverse_maps(), backdrop(1, (680, 880)) // 2 + 60
    grids = (places + np.float32((120, 100))).astype(np.float32)
    return np.stack(
        [cv2.remap(eye, grid, None, cv2.INTER_LINEAR) for eye, grid in zip(wider, grids, strict=True)]
    ), places


def test_a_followed_object_goes_from_the_borders_too(scene):
    frames, masks = Thing(40, 240, 90, (70, 50)).over(*scene)
    with StereoEngine(device="cpu", rig=RIG, geometry="camera", check_frames=False) as engine:
        engine.track(cv2.boundingRect(masks[0].view(np.uint8)))
        for _ in range(2):
            result = engine.process(*frames)
            assert masks.sum((1, 2)).min() > 1000 and shown(result, masks) < 0.02
            assert (views(result) != frames).any(3).mean() < 0.08


@pytest.mark.parametrize("key", [None, 0.6], ids=["mask", "key"])
def test_a_thing_outside_the_rectified_view_goes_from_both_eyes(scene, key):
    with StereoEngine(device="cpu", rig=RIG, geometry="camera", remove_nearer_than=key, check_frames=False) as engine:
        for x, y in (680, 60), (70, 430):
            frames, masks = Thing(x, y, 90, (35, 50)).over(*scene)
            engine.reset()
            result = engine.process(*frames, None if key else near(masks)[0])
            assert masks.sum((1, 2)).min() > 1000 and shown(result, masks) < 0.02
            assert (views(result) != frames).any(3).mean() < 0.05
