import threading
from contextlib import contextmanager
from dataclasses import replace

import av
import numpy as np
import pytest

from engine.errors import InputError
from engine.sinks import Recorder, depth_output, views_output
from engine.sources import open_files, read_images
from tests.engine.sinks.fakes import record, result_for
from tests.engine.sources.samples import error, eyes, packed, save, save_clip, save_folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("", ["000000.png", "000001.png"]),
        ("a.jpg", ["a_000000.jpg", "a_000001.jpg"]),
        ("%02d.png", ["00.png", "01.png"]),
    ],
)
def test_a_sequence_replaces_a_longer_one_and_nothing_else(tmp_path, name, written):
    save(tmp_path / "out" / "z.png", eyes()[0])
    for length in (4, 2):
        source = open_files([save_clip(tmp_path / f"in{length}.mkv", packed(length))])
        record(source, views_output(tmp_path / "out" / name, source))
    assert names(tmp_path / "out") == [*written, "z.png"]


def test_a_jps_is_written_with_the_right_eye_first(tmp_path):
    left, right = eyes()
    source = open_files([save(tmp_path / "in.png", np.vstack([left, right]))])
    record(source, views_output(tmp_path / "out.jps", source))
    assert error(next(read_images(tmp_path / "out.jps")), np.hstack([right, left])) < 2


def test_a_change_of_size_stops_a_video_and_names_both(tmp_path):
    source = open_files([save_folder(tmp_path / "in", packed(2) + packed(1, (24, 32)) + packed(2))])
    with pytest.raises(InputError, match="from 128x48 to 64x24"):
        record(source, views_output(tmp_path / "out.mp4", source))
    assert len(list(read_images(tmp_path / "out.partial.mp4"))) == 2


def test_writing_overlaps_the_caller(tmp_path):
    source = open_files([save_folder(tmp_path / "in", packed(3))])
    all_handed_over = threading.Event()

    def render(result, frame):
        assert all_handed_over.wait(5)
        return result.disparity

    recorder = Recorder()
    with recorder.recording([replace(depth_output(tmp_path / "d.npy", source, False), render=render)]):
        for frame in source.frames:
            recorder.write(result_for(frame), frame)
        all_handed_over.set()
    assert len(np.load(tmp_path / "d.npy")) == 3


@contextmanager
def disk_full_at(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("suffix", [".bag", ".mcap", ".db3"])
def test_a_full_disk_under_a_bag_is_named_and_leaves_one_file(tmp_path, suffix):
    pytest.importorskip("rosbags")
    source = open_files([save_clip(tmp_path / "in.mkv", packed(100))])
    with pytest.raises(OSError, match=f"cannot write .*out{suffix}"), disk_full_at(1_500_000):
        record(source, views_output(tmp_path / f"out{suffix}", source))
    assert names(tmp_path) == ["in.mkv", f"out.partial{suffix}"]


def playable_frames(path):
    if path.suffix == ".npy":
        return len(np.load(path))
    with av.open(path) as container:
        return sum(len(packet.decode()) for packet in container.demux(video=0) if not packet.is_corrupt)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".npy"])
def test_a_full_disk_leaves_the_frames_done_beside_the_earlier_output(tmp_path, suffix):
    source = open_files([save_clip(tmp_path / "in.mkv", packed(100))])
    out = tmp_path / f"out{suffix}"
    out.write_bytes(b"earlier")
    output = depth_output(out, source, False) if suffix == ".npy" else views_output(out, source)
    with pytest.raises(OSError, match=f"cannot write .*out{suffix}: File too large"), disk_full_at(80_000):
        record(source, output)
    assert out.read_bytes() == b"earlier"
    assert 3 < playable_frames(tmp_path / f"out.partial{suffix}") < 100


@pytest.mark.parametrize("stems", [("a", "b"), ("000001", "000002")])
def test_named_frames_are_not_mixed_with_an_earlier_numbered_sequence_and_nothing_is_deleted(tmp_path, stems, caplog):
    out, earlier, written = tmp_path / "out", {"000000.png", "000001.png", "000002.png"}, {f"{s}.png" for s in stems}
    for name in (*earlier, "000007.png"):
        save(out / name, eyes()[0])
    for name in written:
        save(tmp_path / "in" / name, packed(1)[0])
    for _ in range(2):
        source = open_files(tmp_path / "in")
        record(source, views_output(out, source))
    assert set(names(out)) == {*written, "000007.png", "frames.earlier"}
    assert set(names(out / "frames.earlier")) == earlier - written and caplog.text.count("have been moved") == 1
