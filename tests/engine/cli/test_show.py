"""`--show`, with the real engine and a real window. Most of these skip without Xvfb and xdotool."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import groupby

import av
import numpy as np
import pytest

from engine.cli.window import PANEL, check_display
from engine.errors import InputError
from engine.sources import read_images
from tests.engine.cli.desktop import xvfb
from tests.engine.sources.samples import OBJECT, green_share, save, save_clip, with_green_object

IMAGE = with_green_object()
CORNERS = np.cumsum(np.reshape(OBJECT, (2, 2)), axis=0) * PANEL // 160
LENGTH = 300  # frames, five to a second


@pytest.fixture(scope="module")
def desktop():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with xvfb() as desktop:
        yield desktop


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path, times = tmp_path_factory.mktemp("show") / "clip.mp4", [200 * index for index in range(LENGTH)]
    return save_clip(path, [IMAGE] * LENGTH, times=times, audio="aac")


@pytest.fixture
def showing(desktop, pytestconfig):
    @contextmanager
    def run(source, out):
        """The block starts once the object is on the screen, and must make the run end well."""
        command = [sys.executable, "-m", "engine.run", "--device", "cpu", "--show", "--video", source, "--out", out]
        command += ["--segmenter", "none"]
        with subprocess.Popen(command, cwd=pytestconfig.rootpath, env=desktop.environment) as process:
            try:
                desktop.wait_until(shows_object)
                yield
                assert process.wait(20) == 0
            finally:
                process.kill()

    return run


def shows_object(screen):
    (left, top), (right, bottom) = CORNERS
    return green_share(screen[top:bottom, left:right]) > 0.1


def has_object(image):
    return green_share(image) > 0.1 * green_share(IMAGE)


def test_a_drag_removes_the_object_until_a_right_click(desktop, showing, clip, tmp_path):
    with showing(clip, tmp_path / "clean.mkv"):
        desktop.drag(*CORNERS[::-1])
        desktop.wait_until(lambda screen: not shows_object(screen))
        desktop.do("click 3")
        desktop.wait_until(shows_object)
        desktop.do("key q")
    present = [has_object(image) for image in read_images(tmp_path / "clean.mkv")]
    assert [value for value, _ in groupby(present)] == [True, False, True] and len(present) < LENGTH


def test_a_click_picks_the_object_and_another_lets_it_go(desktop, showing, clip, tmp_path):
    click = "mousemove {} {} click 1".format(*CORNERS.mean(0).astype(int))
    with showing(clip, tmp_path / "clean.mkv"):
        desktop.do(click)
        desktop.wait_until(lambda screen: not shows_object(screen))
        desktop.do(click)
        desktop.wait_until(shows_object)
        desktop.do("key q")
    assert [value for value, _ in groupby(map(has_object, read_images(tmp_path / "clean.mkv")))] == [True, False, True]


def test_closing_the_window_keeps_the_output(desktop, showing, clip, tmp_path):
    with showing(clip, tmp_path / "clean.mp4"):
        desktop.close_window()
    assert [path.name for path in tmp_path.iterdir()] == ["clean.mp4"]
    with av.open(tmp_path / "clean.mp4") as container:
        frames, sound = container.streams.video[0].frames, container.streams.audio[0]
        assert 0 < frames < LENGTH and sound.duration * sound.time_base < 0.2 * frames + 0.1


def test_a_still_stays_up_and_takes_a_box_on_its_depth(desktop, showing, tmp_path):
    with showing(save(tmp_path / "still.png", IMAGE), tmp_path / "clean.png"):
        desktop.drag(*np.add(CORNERS, (PANEL, 0)))
        desktop.wait_until(lambda screen: not shows_object(screen))
        desktop.do("key Escape")
    (clean,) = read_images(tmp_path / "clean.png")
    assert not has_object(clean)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_no_display_is_one_line(clip, monkeypatch, pytestconfig):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    command = [sys.executable, "-m", "engine.run", "--video", clip, "--show"]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    (message,) = run.stderr.splitlines()
    assert run.returncode == 1 and message.startswith("error: --show")


def test_a_headless_opencv_is_named(tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("def namedWindow(name): raise RuntimeError('The function is not implemented.')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match="opencv-python-headless"):
        check_display()
