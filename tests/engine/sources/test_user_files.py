"""Files from real cameras and tools. These tests skip unless STEREOFILL_DATA is set."""

import cv2
import numpy as np
import pytest
from PIL import Image

from engine.errors import InputError
from engine.panorama import PROJECTIONS
from engine.sources import Layout, Masks, open_files
from tests.engine.sources.samples import data_file, user_file


@pytest.mark.parametrize(
    ("name", "size", "layout"),
    [
        ("MaryOculus_sbs360.mp4", (1024, 1024), Layout()),
        ("frozenpond.mpo", (640, 480), Layout()),
        ("sugarshack.mpo", (640, 480), Layout()),
        ("stereograph.left-right.jpg", (1821, 1574), Layout()),
        ("walrus-360.top-bottom.jpg", (4096, 2048), Layout(stacked=True)),
        ("vision-pro.HEIC", (2560, 2560), Layout()),
        ("vr180/photo.vr.jpg", (1280, 1280), Layout()),
        ("vr180/mesh_top_bottom.mp4", (1072, 752), Layout(stacked=True)),
        ("water_180_mvhevc_5frames.mov", (1934, 2160), Layout(right_first=True)),
    ],
)
def test_a_file_gives_two_different_eyes(name, size, layout):
    source = open_files([user_file(name)])
    frame = next(source.frames)
    assert (source.size, source.layout) == (size, layout)
    assert not np.array_equal(frame.left, frame.right)


def test_spatial_heic_has_its_left_eye_on_the_left():
    frame = next(open_files([user_file("vision-pro.HEIC")]).frames)
    left, right = (
        cv2.resize(eye[..., 1], (320, 320), interpolation=cv2.INTER_AREA) for eye in (frame.left, frame.right)
    )
    (shift, _), _ = cv2.phaseCorrelate(np.float32(right), np.float32(left))
    assert shift > 1


def test_mv_hevc_gives_every_frame():
    times = [frame.timestamp for frame in open_files([user_file("water_180_mvhevc_5frames.mov")]).frames]
    assert times == pytest.approx(np.arange(5) / 90)


def test_projections_are_read():
    assert open_files(user_file("vr180/mesh_top_bottom.mp4")).tags.sphere.name == "mesh"
    assert open_files(user_file("vr180/photo.vr.jpg")).tags.sphere.projection == PROJECTIONS["180"]


def test_thermal_frames_keep_the_range_in_use(caplog):
    paths = [data_file(f"reports/thermal/{eye}_16_bit.png") for eye in ("left", "right")]
    frame = next(open_files(paths).frames)
    for view, path in zip((frame.left, frame.right), paths, strict=True):
        assert np.abs(view[..., 0] - np.interp(Image.open(path), (3052, 5939), (0, 255))).max() <= 0.5
    assert "3052 to 5939" in caplog.text


def test_labelme_polygons_are_the_mask():
    mask, _ = Masks(user_file("masks/labelme/mask.json")).at(0, (563, 1000), Layout())
    assert mask[280, 720] and mask[250, 930] and not mask[100].any()


def test_a_disparity_map_is_refused_by_name():
    with pytest.raises(InputError, match="disparity map"):
        open_files([user_file("sceneflow_disparity.pfm")])


@pytest.mark.parametrize("folder", ["davis_tennis", "objects", "freeform_black_is_hole"])
def test_real_masks_mark_what_is_not_black(folder):
    for path in user_file(f"masks/{folder}").iterdir():
        expected = np.asarray(Image.open(path).convert("RGB")).any(-1)
        assert np.array_equal(Masks(path).at(0, expected.shape, Layout())[0], expected), path
