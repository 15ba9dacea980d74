import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from engine import InputError, StereoEngine, StereoFrame
from engine.backends.cpu.runner import CpuRunner
from engine.input.prefetch import Prefetcher
from tests.engine.scenes import clip, views


@pytest.fixture
def engine():
    with StereoEngine(device="cpu") as engine:
        yield engine


def test_a_stream_equals_process_though_the_source_reuses_its_buffer(engine):
    def capture():
        buffer = np.empty_like(clip()[0].frames)
        for index, frame in enumerate(clip()[:5]):
            buffer[:] = frame.frames
            yield StereoFrame(*buffer, frame.masks[0], timestamp=index / 30)

    streamed = list(engine.stream(capture()))
    engine.reset()
    for index, (result, frame) in enumerate(zip(streamed, clip()[:5], strict=True)):
        assert (result.index, result.timestamp, result.dropped) == (index, index / 30, 0)
        assert np.array_equal(views(result), views(engine.process(*frame.frames, frame.masks[0])))


def test_the_size_may_change_within_a_stream(engine):
    sizes = (40, 60), (33, 47), (40, 60)
    results = engine.stream(clip()[0].frames[:, :height, :width] for height, width in sizes)
    assert tuple(result.disparity.shape for result in results) == sizes


def test_a_sources_error_comes_after_its_frames(engine):
    results = engine.stream([clip()[0].frames, clip()[1].frames, "neither"])
    assert [next(results).index, next(results).index] == [0, 1]
    with pytest.raises(InputError, match="pairs or StereoFrames"):
        next(results)
    assert list(engine.stream([])) == []


def test_leaving_a_stream_early_stops_its_reader(engine):
    others = set(threading.enumerate())
    for _ in engine.stream(iter(lambda: tuple(clip()[0].frames), None)):
        break
    assert "stereofill-source" not in [thread.name for thread in set(threading.enumerate()) - others]


@pytest.mark.parametrize(("live", "expected"), [(True, [9]), (False, list(range(10)))])
def test_a_live_source_keeps_only_its_newest_frame(live, expected):
    exhausted = threading.Event()

    def source():
        yield from range(10)
        exhausted.set()

    reader = Prefetcher(source(), live)
    if live:
        exhausted.wait()
    assert list(reader) == expected and reader.dropped == 10 - len(expected)


def test_a_bad_frame_does_not_lose_the_frames_in_flight(engine, monkeypatch):
    monkeypatch.setattr(CpuRunner, "frames_in_flight", 2)
    left, right = clip()[0].frames
    results = engine.stream([(left, right)] * 3 + [(left, right[1:])])
    assert [next(results).index for _ in range(3)] == [0, 1, 2]
    with pytest.raises(InputError, match="differ in size"):
        next(results)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_an_engine_works_in_a_forked_child_and_after_the_main_thread_has_ended(pytestconfig):
    program = """
import os, threading
from engine import StereoEngine
from train.data.ball import ball_clip
frames, masks = next(ball_clip(1, (320, 128)))
engine = StereoEngine(device="cpu", precision="int8")
engine.process(*frames, *masks)
if os.fork() == 0:
    os._exit(0 if engine.process(*frames, *masks).mask.any() else 1)
print(os.wait()[1])
threading.Thread(target=lambda: (threading.main_thread().join(), print(engine.process(*frames, *masks).index))).start()
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=pytestconfig.rootpath, capture_output=True, timeout=60)
    assert done.stdout.split() == [b"0", b"1"], done.stderr
