import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from bench import datasets
from bench.__main__ import main
from bench.report import Report
from engine import InputError


def test_a_kitti_folder_is_scored_where_its_truth_is_known(tmp_path):
    left = cv2.resize(np.random.default_rng(0).integers(0, 255, (32, 48, 3), np.uint8), (192, 128))
    truth = np.zeros((128, 192), np.uint16)
    truth[20:40, 80:160], truth[80:100, 80:160] = 8 * 256, 30 * 256  # the second patch is wrong
    for name, image in ("image_2", left), ("image_3", np.roll(left, -8, axis=1)), ("disp_noc_0", truth):
        (folder := tmp_path / "kitti2015" / name).mkdir(parents=True)
        cv2.imwrite(str(folder / "000000_10.png"), image)
    options = ["--device", "cpu", "--sizes", "96x64", "--holes", "0", "--clips", "1", "--frames", "1", "--peers"]
    assert main([*options, "--data", str(tmp_path), "--out", str(tmp_path)]) == 0
    assert Report.load(tmp_path / "results.json").rows[-1].figures == {"KITTI 2015 D1 %": pytest.approx(50, abs=1)}


def test_only_what_both_eyes_see_is_scored(tmp_path):
    (scene := tmp_path / "eth3d" / "forest_1s").mkdir(parents=True)
    for name in "im0", "im1", "mask0nocc":
        cv2.imwrite(str(scene / f"{name}.png"), np.array([[255, 128, 0]], np.uint8))
    (scene / "disp0GT.pfm").write_bytes(b"Pf\n3 1\n-1\n" + np.array([1, 2, np.inf], "<f4").tobytes())
    np.testing.assert_equal(datasets.load(tmp_path)[0].scenes[0][2], [[1, np.nan, np.nan]])
    (scene / "mask0nocc.png").unlink()
    with pytest.raises(InputError, match="has no mask0nocc"):
        datasets.load(tmp_path)


@pytest.mark.skipif("STEREOFILL_DATA" not in os.environ, reason="STEREOFILL_DATA is not set")
def test_each_public_sets_truth_matches_its_views():
    public = datasets.load(Path(os.environ["STEREOFILL_DATA"]) / "test")
    assert [len(dataset.scenes) for dataset in public] == [6, 12, 6, 4]
    for dataset in public:
        left, right, truth = dataset.scenes[0]
        rows, columns = np.nonzero(np.isfinite(truth))
        right_way, halfway = (
            np.abs(left[rows, columns] - right[rows, (columns - k * truth[rows, columns]).round().astype(int)] * 1.0)
            for k in (1, 0.5)
        )
        assert right_way.mean() < 0.7 * halfway.mean(), dataset.name
