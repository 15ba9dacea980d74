"""`--mask-out`, read back by `--mask`."""

from pathlib import Path

import numpy as np
import pytest

from calibration import Rig
from engine import run
from engine.input import uncalibrated
from engine.sources import read_images
from tests.engine.scenes import clip, iou
from tests.engine.sources.samples import OBJECT, green_share, save, save_clip, with_green_object

IMAGES = [with_green_object(2 * index) for index in range(6)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_clip(Path("clip.mkv"), IMAGES)
    x, y, width, height = OBJECT
    save(Path("mask.png"), np.pad(np.ones((height, width + 10), bool), ((y, 120 - y - height), (x, 150 - x - width))))
    matrix, lens = np.array([[150, 0, 79.5], [0, 150, 59.5], [0, 0, 1]]), [-0.2, 0, 0, 0]
    Rig.from_arrays(matrix, lens, matrix, lens, np.eye(3), [-0.06, 0, 0], size=(160, 120), unit="m").save("rig.yaml")


def main(line):
    return run.main(f"--video clip.mkv --layout sbs --device cpu --segmenter none {line}".split())


@pytest.mark.parametrize(
    ("what", "how", "masks"),
    [
        ("--box 74 40 40 36 @3", "--start 3 --end 5", "masks"),
        ("--mask mask.png", "--start 0.1s", "masks.mkv"),
        ("--mask mask.png", "--calibration rig.yaml --no-check --end 2", "masks"),
    ],
)
def test_masks_that_are_read_back_give_the_same_result(what, how, masks):
    assert main(f"{what} {how} --out first.mkv --mask-out {masks}") == 0
    assert main(f"--mask {masks} {how} --out second.mkv") == 0
    first, second = (np.array(list(read_images(name))) for name in ("first.mkv", "second.mkv"))
    assert np.array_equal(first, second)
    assert max(map(green_share, first)) < 0.1 * green_share(IMAGES[0])


def test_masks_come_back_on_frames_whose_rows_and_order_the_engine_has_put_right(engine, monkeypatch):
    monkeypatch.setattr(uncalibrated, "_is_swapped", lambda *_: True)
    frame = clip()[0]
    views, masks = ([np.roll(right, 4, axis=0), left] for left, right in (frame.frames, frame.masks))
    result = engine.process(*views, *masks)
    assert iou(result.right_mask, masks[0]) < 0.95 and iou(result.input_masks(), np.array(masks)) > 0.99


def test_a_pick_before_the_start_is_refused(capsys):
    assert main("--start 3 --point 90 60 @2") == run.FAILED
    assert "@2 is before --start" in capsys.readouterr().err


def test_notices_count_frames_from_the_clips_start(capsys):
    save(Path("mask.png"), np.zeros((120, 160), bool))
    assert main("--start 3 --end 4 --mask mask.png") == 0
    assert "frames 3-4" in capsys.readouterr().err
