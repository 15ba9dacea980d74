import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
from onnx import parser

from engine import StereoEngine, demo, run
from engine.cli import inputs, job
from engine.errors import BackendError, InputError
from engine.sources import CameraMode, read_images
from tests.engine.sinks.fakes import FakeEngine
from tests.engine.sources import test_damage
from tests.engine.sources.samples import (
    OBJECT,
    SHIFT,
    green_share,
    packed,
    save,
    save_clip,
    save_folder,
    video_frames,
    with_green_object,
)

IMAGES = packed(5, (47, 63))
MASK = np.zeros((47, 63), bool)
MASK[10:20, 30:40] = True
RIG = "cam0=[60 0 31; 0 60 23; 0 0 1]\ncam1=[60 0 31; 0 60 23; 0 0 1]\ndoffs=0\nbaseline=6\nwidth=63\nheight=47\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(job, "StereoEngine", FakeEngine)
    save_clip(Path("clip.mkv"), IMAGES)
    save(Path("mask.png"), MASK)


def main(line):
    return run.main(line.split())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def failing_after(count, failure):
    class Failing(FakeEngine):
        def stream(self, frames, **how):
            yield from islice(super().stream(frames), count)
            raise failure

    return Failing


@pytest.mark.parametrize("video", ["clip.mkv", "left.mkv right.mkv", "left right"])
def test_the_main_job(video, capsys):
    for name, images in zip(("left", "right"), np.split(np.array(IMAGES), 2, axis=2), strict=True):
        save_clip(Path(f"{name}.mkv"), list(images))
        save_folder(Path(name), images)
    assert main(f"--video {video} --mask mask.png --out new/clean.mkv --depth-out depth.npy") == 0
    expected = np.array(IMAGES)
    expected[:, 10:20, 30:40] = 255
    assert np.array_equal(list(read_images("new/clean.mkv")), expected)
    assert np.load("depth.npy").shape == (5, 47, 63)
    *_, wrote, summary = capsys.readouterr().out.splitlines()
    assert wrote == "Wrote depth.npy: disparity in pixels"
    assert re.fullmatch(r"5 frames, [\d.]+ frames a second, latency p50 30.0 ms, p95 48.0 ms, p99 49.6 ms", summary)


def test_the_settings_reach_the_engine_and_outputs_are_optional(monkeypatch):
    settings = {}
    monkeypatch.setattr(job, "StereoEngine", lambda **given: settings.update(given) or FakeEngine(**given))
    Path("calib.txt").write_text(RIG)
    before = files()
    options = "--quality best --backend torch --device cpu --models m --max-disparity 32 --min-disparity -8"
    options += " --remove-nearer-than 0.5 --geometry camera --precision int8"
    assert main(f"--video clip.mkv --calibration calib.txt --unit cm {options}") == 0
    assert settings.pop("rig").baseline == pytest.approx(0.06)
    assert settings == {
        **{"remove": [], "segmenter": "auto", "detector": "auto", "shadows": False},
        **{"quality": "best", "backend": "torch", "device": "cpu", "models": Path("m"), "precision": "int8"},
        **{"max_disparity": 32, "min_disparity": -8},
        **{"remove_nearer_than": 0.5, "geometry": "camera", "check_frames": True, "trust_eye_order": False},
    }
    assert files() == before


@pytest.mark.parametrize(
    ("video", "trusted"),
    [("clip.mkv", False), ("clip.mkv --swap-eyes", True), ("tagged.mkv", True), ("still.jps --layout sbs", True)],
)
def test_the_order_of_the_eyes_is_trusted_where_it_is_stated(monkeypatch, video, trusted):
    settings = {}
    monkeypatch.setattr(job, "StereoEngine", lambda **given: settings.update(given) or FakeEngine(**given))
    save_clip(Path("tagged.mkv"), IMAGES, metadata={"stereo_mode": "left_right"})
    save(Path("still.jps"), IMAGES[0], format="JPEG")
    assert main(f"--video {video}") == 0
    assert settings["trust_eye_order"] is trusted


def test_a_box_is_removed_until_its_object_leaves(monkeypatch, capsys):
    monkeypatch.setattr(job, "StereoEngine", StereoEngine)
    images = [with_green_object(min(8 * index, 110)) for index in range(28)]
    save_clip(Path("moving.mkv"), images)
    assert (
        main("--video moving.mkv --device cpu --out clean.mkv --segmenter none --box {} {} {} {}".format(*OBJECT)) == 0
    )
    assert max(map(green_share, islice(read_images("clean.mkv"), 6))) < 0.05 * green_share(images[0])
    notices = capsys.readouterr().err
    assert notices.count("lost at frame") == 1 and re.search(r"Nothing was removed from 1\d of 28 frames", notices)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--video missing.mp4", "missing.mp4: no such file"),
        ("--video junk.mp4", "junk.mp4: unreadable"),
        ("--video mask.png square.png", "the left is 63x47 and the right 9x9"),
        ("--video clip.mkv frames", "cannot be paired"),
        ("--video clip.mkv --mask missing.png", "missing.png: no such file"),
        ("--video clip.mkv --mask square.png", "the mask is 9x9 but an eye is 63x47"),
        ("--video clip.mkv --calibration junk.mp4", "junk.mp4"),
        ("--video clip.mkv --depth-out depth.xyz", "cannot write .xyz"),
        ("--video clip.mkv --depth-out mask.png/depth.npy", "mask.png"),
        ("--video clip.mkv --depth-out frames/../clip.mkv", "would overwrite the input"),
        ("--video frames --depth-out frames", "would overwrite the input"),
        ("--video frames --depth-out frames/%d.png", "would overwrite the input"),
        ("--video frames/0.png --mask mask.png --depth-out mask.png", "would overwrite the input"),
        ("--video clip.mkv --depth-out ./clean.mp4", "two outputs"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(line, cause, capfd):
    Path("junk.mp4").write_bytes(b"junk")
    Path("clean.mp4").write_bytes(b"earlier")
    save(Path("square.png"), MASK[:9, :9])
    save_folder(Path("frames"), IMAGES)
    before = files()
    assert main(f"{line} --out clean.mp4") == run.FAILED
    (message,) = capfd.readouterr().err.splitlines()
    assert cause in message
    assert files() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--video a b c", "--video takes one packed source, or a left and a right one"),
        ("--demo --remove-nearer-than 1", "--remove-nearer-than needs --calibration"),
        ("--demo --box 1 2 3", "--box takes X Y W H"),
        ("--demo --point 1 2 @0", "--point takes X Y, and then perhaps a frame"),
        ("--demo --detector owner/model", "--detector needs --remove"),
        ("--camera 0 --offline", "it takes a recording"),
        ("--demo --camera-rate 30", "--camera-rate needs --camera"),
        ("--camera 0 --camera-size 720p", "such as 2560x720"),
        ("--camera 0 --camera-rate 0", "frames a second"),
        ("--camera 0 --camera-format jpg", "such as MJPG"),
        ("--camera file:///clip.mkv --camera-size 64x48", "is for a camera on this machine"),
        ("--demo --device gpu", "neither the number of a GPU nor cpu"),
        ("--demo --geometry camera --depth-out cloud.ply", "needs --geometry rectified"),
    ],
)
def test_a_wrong_option_gets_one_line(capsys, line, cause):
    with pytest.raises(SystemExit, match="2"):
        main(line)
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("error: ") and cause in message


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt(), 130), (BackendError("no memory"), 3)])
def test_a_stopped_run_keeps_its_frames_beside_the_earlier_outputs(monkeypatch, capsys, failure, status):
    monkeypatch.setattr(job, "StereoEngine", failing_after(3, failure))
    for name in ("clean.mp4", "clean.partial.mp4", "depth.npy"):
        Path(name).write_bytes(b"earlier")
    before = files()
    assert main("--video clip.mkv --out clean.mp4 --depth-out depth.npy") == status
    assert before.items() <= files().items()
    assert len(video_frames("clean.partial-2.mp4")) == len(np.load("depth.partial.npy")) == 3
    assert "clean.partial-2.mp4 and depth.partial.npy" in capsys.readouterr().err


def exhaust_onnx_runtime(arena):
    model = parser.parse_model(
        '<ir_version: 9, opset_import: ["": 18]> g (int64[1] size) => (float[N] out) { out = ConstantOfShape(size) }'
    )
    options = onnxruntime.SessionOptions()
    options.enable_cpu_mem_arena = arena
    onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"size": np.array([2**50], np.int64)})


EXHAUST = {
    "numpy": lambda: np.empty(2**52, np.uint8),
    "opencv": lambda: cv2.resize(np.zeros((2, 2, 4)), (2**24, 2**24)),
    "onnx runtime": lambda: exhaust_onnx_runtime(arena=True),
    "onnx runtime, no arena": lambda: exhaust_onnx_runtime(arena=False),
}


@pytest.mark.parametrize("library", EXHAUST)
def test_running_out_of_memory_gets_one_line(monkeypatch, capsys, library):
    with pytest.raises(Exception, match=r"(?i)alloc") as failure:
        EXHAUST[library]()
    monkeypatch.setattr(job, "StereoEngine", failing_after(2, failure.value))
    assert main("--video clip.mkv --out clean.mkv") == run.INCOMPLETE
    assert re.search(r"error: out of memory: .*clean\.partial\.mkv\n$", capsys.readouterr().err)


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(job, "StereoEngine", failing_after(2, ZeroDivisionError()))
    with pytest.raises(ZeroDivisionError):
        main("--video clip.mkv")


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ("", CameraMode()),
        ("--camera-size 2560x720 --camera-rate 60 --camera-format mjpeg", CameraMode((2560, 720), 60, "MJPG")),
        ("--calibration calib.txt", CameraMode((126, 47), exact_size=False)),
        ("--calibration calib.txt --layout tb", CameraMode((63, 94), exact_size=False)),
        ("--calibration calib.txt --layout half-sbs", CameraMode((63, 47), exact_size=False)),
        ("1 --calibration calib.txt", CameraMode((63, 47), exact_size=False)),
        ("--calibration calib.txt --camera-size 252x94", CameraMode((252, 94))),
    ],
)
def test_a_cameras_mode_comes_from_the_options_or_the_calibration(monkeypatch, options, mode):
    asked = []

    def open_cameras(*arguments):
        asked.append(arguments[-1])
        raise InputError("not plugged in")

    monkeypatch.setattr(inputs, "open_cameras", open_cameras)
    Path("calib.txt").write_text(RIG)
    assert main(f"--camera 0 {options}") == run.FAILED
    assert asked == [mode]


def test_too_few_masks_never_gives_a_frame_with_the_object_in_it(capsys):
    save_folder(Path("masks"), [MASK] * 2)
    assert main("--video clip.mkv --mask masks --out clean") == run.INCOMPLETE
    assert "too few masks" in capsys.readouterr().err
    assert [image[:, :63][MASK].min() for image in read_images("clean/frames.partial")] == [255, 255]


def test_a_clip_that_lost_frames_is_run_to_its_end_and_is_incomplete(capsys):
    test_damage.damage(test_damage.save_lossy(Path("damaged.mkv")))
    Path("clean.mkv").write_bytes(b"earlier")
    assert main("--video damaged.mkv --layout sbs --out clean.mkv") == run.INCOMPLETE
    frames = video_frames("clean.partial.mkv")
    assert frames[-1].time == pytest.approx((test_damage.COUNT - 1) / 25)
    assert re.search(
        f"lacks {test_damage.COUNT - len(frames)} of its frames; .*clean.partial.mkv", capsys.readouterr().err
    )
    assert Path("clean.mkv").read_bytes() == b"earlier"


@pytest.mark.parametrize(("option", "suggested"), [("", True), ("--offline", False)])
def test_a_run_that_synthesised_much_suggests_offline(capsys, option, suggested):
    assert main(f"--video clip.mkv --mask mask.png {option}") == 0
    said = capsys.readouterr()
    assert "synthesised 100%" in said.out and ("--offline" in said.err) == suggested


def test_offline_removes_an_object_whose_masks_are_missing_and_compares_it_with_its_own_frame(monkeypatch, capsys):
    monkeypatch.setattr(job, "StereoEngine", StereoEngine)
    images = [with_green_object(3 * index) for index in range(8)]
    save_clip(Path("moving.mkv"), images)
    x, y, width, height = OBJECT
    mask = np.zeros((120, 160), bool)
    mask[y : y + height, x : x + width] = True
    save_folder(Path("masks"), [np.roll(mask, 3 * index, 1) * (index not in (3, 4, 5)) for index in range(8)])
    assert main("--video moving.mkv --device cpu --mask masks --offline --view compare --out clean.mkv") == 0
    before, after = np.split(np.array(list(read_images("clean.mkv"))), 2, axis=2)
    assert np.array_equal(before, np.array(images)[:, :, :160])
    assert max(map(green_share, after)) < 0.05 * green_share(before[0])
    assert "Nothing was removed" not in capsys.readouterr().err


def test_ctrl_c_is_the_normal_end_of_a_live_run(monkeypatch):
    monkeypatch.setattr(job, "StereoEngine", failing_after(2, KeyboardInterrupt()))
    assert main(f"--camera {Path('clip.mkv').absolute().as_uri()} --out live.mp4") == 0
    first, second = video_frames("live.mp4")
    assert first.time == 0 < second.time


def test_the_demo_removes_the_vase_and_says_where_to_look(monkeypatch, capsys):
    monkeypatch.setattr(job, "StereoEngine", StereoEngine)
    monkeypatch.setattr(demo, "CLIP", save_clip(Path("room.mp4"), list(islice(read_images(demo.CLIP), 3))))
    assert main("--demo") == 0
    assert str(Path("stereofill-demo").absolute()) in capsys.readouterr().out
    assert len(video_frames("stereofill-demo/depth.mp4")) == 3
    before, after = (np.int16(list(read_images(f"stereofill-demo/{name}.mp4"))) for name in ("input", "clean"))
    vase, left_over = (
        (clip[..., 1] - clip[..., 0] > 45)[:, 160:330, np.r_[240:390, 850:1000]].sum() for clip in (before, after)
    )
    assert vase > 30_000 and left_over < 0.01 * vase


def test_the_real_engine_runs_from_the_command_line(tmp_path, pytestconfig):
    command = [sys.executable, "-m", "engine.run", "--quality", "fast", "--backend", "onnxruntime"]
    for option, name in {"video": "clip.mkv", "mask": "mask.png", "out": "clean.mkv", "depth-out": "d.npy"}.items():
        command += [f"--{option}", tmp_path / name]
    subprocess.run(command, cwd=pytestconfig.rootpath, check=True)
    clean = np.array(list(read_images("clean.mkv")))
    assert np.array_equal(clean[:, 40:], np.array(IMAGES)[:, 40:]) and not np.array_equal(clean, IMAGES)
    assert np.median(np.load("d.npy")) == pytest.approx(SHIFT, abs=1)
