"""Each example, run as a user runs it."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from engine.backends.cuda.driver import driver_installed
from engine.sources import read_images
from tests.engine.sources.samples import OBJECT, green_share, save, save_clip, with_green_object

FRAMES = 4
LEFT_OVER = 0.05 * green_share(with_green_object())


@pytest.fixture
def example(tmp_path, pytestconfig, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)
    save_clip(tmp_path / "clip.mp4", [with_green_object()] * FRAMES)

    def run(name, *arguments):
        command = [sys.executable, pytestconfig.rootpath / "examples" / f"{name}.py", *map(str, arguments)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    return run


def assert_clean(path, frames):
    shares = [green_share(image) for image in read_images(path)]
    assert len(shares) == frames and max(shares) < LEFT_OVER


def test_capture_loop(example):
    assert example("capture_loop", "clip.mp4", "clean.mp4", "--box", *OBJECT).count("tracking") == FRAMES
    assert_clean("clean.mp4", FRAMES)


def test_own_segmenter(example):
    example("own_segmenter", "clip.mp4", "clean")
    assert_clean("clean", FRAMES)


def test_headset(example):
    percents, metres = np.array(re.findall(r"removed (.+)% .* at (.+) m", example("headset")), float).T
    hand = 100 * (80 * 60) / (320 * 240)
    assert len(percents) == 12 and percents == pytest.approx(hand, rel=0.15) and percents.mean() > 0.95 * hand
    assert metres == pytest.approx(2, rel=0.15)


def test_occlusion(example):
    example("occlusion", "ball.mp4")
    planes = (np.moveaxis(image.astype(np.int16), 2, 0) for image in read_images("ball.mp4"))
    balls, vases = np.array(
        [((r > 2 * b + 20).sum(), ((g - b > 45) & (g - r > 20) & (g < 215)).sum()) for b, g, r in planes]
    ).T
    assert vases.max() < 300  # of some 15,000 px, also while the hand hides it from one eye alone
    assert len(balls) == 90 and balls[:30].min() > 5000 and balls[30:].min() < 0.6 * balls[:30].min()


@pytest.mark.gpu
@pytest.mark.skipif(not driver_installed(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("library", ["torch", "cupy", "pycuda"])
def test_device_frames(example, tmp_path, library):
    if not find_spec(library) or (library == "torch" and not pytest.importorskip("torch").cuda.is_available()):
        pytest.skip(f"needs {library} with CUDA")
    x, y, width, height = OBJECT
    mask = np.zeros((120, 160), bool)
    mask[y : y + height, x : x + width] = True
    example(f"{library}_frames", "clip.mp4", save(tmp_path / "mask.png", mask), "left.png")
    assert_clean("left.png", 1)
    (left,), original = read_images("left.png"), next(read_images("clip.mp4"))
    assert np.array_equal(left[: y // 2], original[: y // 2, :160])
