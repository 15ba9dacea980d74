import cv2
import numpy as np
import pytest

from engine.errors import InputError
from engine.sinks import Recorder, confidence_output, depth_output
from engine.sinks.depth import ColourScale, FixedPoint, coloured_points
from engine.sinks.formats import encode_pfm
from engine.sources import LAYOUTS, open_files
from tests.engine.sinks.fakes import record, result_for
from tests.engine.sources.samples import eyes, packed, save_folder, video_frames

RAMP = np.tile(np.arange(1, 64, dtype=np.float32) / 4, (47, 1))


@pytest.fixture
def write(tmp_path):
    def write(name, frames=1, metric=False, min_confidence=None):
        source = open_files([save_folder(tmp_path / "in", packed(frames, (47, 63)))])
        output = depth_output(tmp_path / name, source, metric, min_confidence)
        record(source, output, metric)
        return output.content

    return write


def test_npy_is_frames_by_height_by_width(tmp_path, write):
    assert write("d.npy", frames=11) == "disparity in pixels"
    disparity = np.load(tmp_path / "d.npy")
    assert disparity.dtype == np.float32 and np.array_equal(disparity, [RAMP + index for index in range(11)])


def test_a_rig_gives_metres(tmp_path, write):
    assert write("d.pfm", metric=True) == "depth in metres"
    assert np.array_equal(cv2.imread(str(tmp_path / "d.pfm"), cv2.IMREAD_UNCHANGED), 10 / RAMP)


def test_pfm_runs_from_the_bottom_up():
    assert encode_pfm(np.array([[1.0], [2.0]])) == b"Pf\n1 2\n-1\n\0\0\0\x40\0\0\x80\x3f"


@pytest.mark.parametrize(("metric", "expected"), [(False, (RAMP + 1) * 256), (True, np.rint(10 / (RAMP + 1) * 1000))])
def test_png_has_kittis_scale_or_millimetres(tmp_path, write, metric, expected):
    write("d.png", frames=2, metric=metric)
    stored = cv2.imread(str(tmp_path / "d_1.png"), cv2.IMREAD_UNCHANGED)
    assert stored.dtype == np.uint16 and np.array_equal(stored, expected)


def test_what_does_not_fit_in_16_bits_is_unknown_and_not_wrapped(caplog):
    assert FixedPoint(256, "pixels")(np.array([-2, 0, 1.5, 300, np.inf])).tolist() == [0, 1, 384, 0, 0]
    assert "written as 0" in caplog.text


def test_ply_holds_coloured_points(tmp_path, write):
    write("d.ply", metric=True, min_confidence=0)
    header, body = (tmp_path / "d.ply").read_bytes().split(b"end_header\n")
    assert b"element vertex 2961\n" in header and len(body) == 2961 * 15
    assert np.frombuffer(body[:12], "<f4").tolist() == [0, 1, 40]
    assert list(body[12:15]) == eyes(shape=(47, 63))[0][0, 0, ::-1].tolist()


def test_points_at_infinity_are_left_out():
    assert len(coloured_points(np.array([[[0, 0, 1], [0, 0, np.inf]]]), np.zeros((1, 2, 3), np.uint8))) == 1


def test_ply_needs_a_rig(write):
    with pytest.raises(InputError, match="--calibration"):
        write("d.ply")


def test_the_colour_scale_skips_a_blank_opening_and_then_holds_still():
    paint, view = ColourScale(), eyes()[0]
    paint(RAMP * 0, view * 0)
    first, nearer = paint(RAMP, view), paint(RAMP + 1, view)
    assert np.array_equal(nearer[:, :-4], first[:, 4:])
    assert len(np.unique(first[0], axis=0)) == 63


def test_a_colour_video_has_a_frame_for_each(tmp_path, write):
    write("d.mp4", frames=3)
    assert [(frame.width, frame.height) for frame in video_frames(tmp_path / "d.mp4")] == [(64, 48)] * 3


def test_a_cloud_leaves_out_unsure_points_and_a_map_does_so_when_asked(tmp_path, write):
    sure_rows = np.linspace(1, 0, 47) >= 0.9
    write("d.ply", metric=True)
    assert b"element vertex %d\n" % (63 * sure_rows.sum()) in (tmp_path / "d.ply").read_bytes()
    write("d.npy", min_confidence=0.9)
    assert np.array_equal(np.load(tmp_path / "d.npy")[0], np.where(sure_rows[:, None], RAMP, np.nan), equal_nan=True)


def test_confidence_is_written_and_is_zero_behind_what_was_removed(tmp_path):
    source = open_files([save_folder(tmp_path / "in", packed(1, (3, 2)))], LAYOUTS["sbs"])
    frame, recorder = next(source.frames), Recorder()
    result = result_for(frame)
    result.observed_disparity = result.disparity + np.array([0, 9])
    with recorder.recording([confidence_output(tmp_path / "c.png", source)]):
        recorder.write(result, frame)
    assert cv2.imread(str(tmp_path / "c.png"), cv2.IMREAD_UNCHANGED).tolist() == [[255, 0], [128, 0], [0, 0]]
