import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from train.data.datasets import Corpus, checks, corpus, load_corpus
from train.data.datasets.files import Truth, read_pfm
from train.data.datasets.lazy import Cache
from train.data.datasets.middlebury import CLASSIC
from train.data.datasets.prepare import seen_from_right
from train.data.datasets.sample import Sample
from train.data.datasets.split import VALIDATION_SCENES, split

SHAPE = 16, 64
needs_data = pytest.mark.skipif("STEREOFILL_DATA" not in os.environ, reason="STEREOFILL_DATA is not set")


def save(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".pfm":
        header = f"Pf \n{values.shape[1]} {values.shape[0]} \n-0.003922\n"
        path.write_bytes(header.encode() + values[::-1].astype("<f4").tobytes())
    elif path.suffix == ".npy":
        np.save(path, values)
    else:
        path.write_bytes(cv2.imencode(path.suffix.lower(), values)[1].tobytes())


def texture(shape=SHAPE):
    return cv2.blur(np.random.default_rng(0).integers(0, 256, shape, np.uint8), (3, 3))


def write(folder, left, right, *truths, disparity=6, shape=SHAPE, unit=None):
    """A flat scene. `unit` makes its ground truth 8-bit."""
    for name, view in (left, texture(shape)), (right, np.roll(texture(shape), -disparity, axis=1)):
        save(folder / name, view if name.endswith(".pgm") else np.dstack([view] * 3))
    for name in truths:
        floats = name.lower().endswith((".pfm", ".npy"))
        value = np.float32(disparity) if floats else np.uint8(disparity * unit) if unit else np.uint16(disparity * 256)
        save(folder / name, np.full(shape, value))


def write_plain(folder, count=3, truth="disparity/{}.pfm"):
    for index in range(1, count + 1):
        write(folder, f"left/{index}.png", f"right/{index}.png", truth.format(index), disparity=3 + index)


def disparities(pairs):
    return [float(np.nanmedian(pair.disparity)) for pair in pairs]


def sizes(data):
    return len(data.training), len(data.validation), len(data.unlabelled)


@pytest.mark.parametrize(
    ("names", "rows", "unit"),
    [
        ("view1.png view5.png disp1.png disp5.png", 370, 3),
        ("view1.png view5.png disp1.png disp5.png", 555, 2),
        ("Illum1/Exp2/view1.png Illum1/Exp2/view5.png disp1.png disp5.png", 1110, 1),
        ("im2.ppm im6.ppm disp2.pgm disp6.pgm", 383, 8),
        ("im2.png im6.png disp2.png disp6.png", 375, 4),
        ("im2.ppm im6.ppm disp2.pgm disp6.pgm", 750, 2),
        ("im2.ppm im6.ppm disp2.pgm disp6.pgm", 1500, 1),
        ("scene1.row3.col3.ppm scene1.row3.col4.ppm truedisp.row3.col3.pgm", 288, 16),
        ("im0.pgm im1.pgm disp0.pgm disp1.pgm", 216, 8),
        ("im0.png im1.png disp0.pfm disp1.pfm", 16, None),
        ("ambient/L0/im0e2.png ambient/L0/im1e2.png disp0.pfm disp1.pfm", 16, None),
        ("im0.png im1.png disp0GT.pfm", 16, None),
        ("image_2/000000_10.png image_3/000000_10.png disp_occ_0/000000_10.png", 16, None),
        ("colored_0/000000_10.png colored_1/000000_10.png disp_noc/000000_10.png", 16, None),
        ("image_0/000000_10.png image_1/000000_10.png disp_occ/000000_10.png", 16, None),
        ("RGB_cleanpass/left/0006.png RGB_cleanpass/right/0006.png disparity/0006.pfm", 16, None),
        ("left/a.png right/a.png disparity/left/a.png disparity/right/a.png", 16, None),
        ("Left/L_07.PNG RIGHT/R_7.PNG Disp/07.PFM", 16, None),
        ("left/a.png right/b.png disparity/c.npy", 16, None),
    ],
)
@pytest.mark.parametrize("below", ["", "données/Art"])
def test_each_layout_gives_both_eyes_disparity_in_pixels(tmp_path, caplog, names, rows, unit, below):
    write(tmp_path / below, *names.split(), shape=(rows, 64), unit=unit)
    data = load_corpus(tmp_path)
    assert sizes(data) == (1, 0, 0) and not caplog.text
    assert data.training[0].frames.shape == (2, rows, 64, 3)
    assert (data.training[0].disparity[:, :, :-6] == 6).all()


def test_a_scene_gives_its_reference_views_under_each_light(tmp_path):
    write(tmp_path / "venus", "im0.ppm", "im1.ppm", disparity=1, shape=(383, 64))
    write(tmp_path / "venus", "im2.ppm", "im6.ppm", "disp2.pgm", shape=(383, 64), unit=8)
    for right in "im1.png", "im1E.png", "im1L.png":
        write(tmp_path / "Piano-perfect", "im0.png", right, "disp0.pfm", disparity=9)
    write(tmp_path / "testQ/Crusade", "im0.png", "im1.png")
    data = load_corpus(tmp_path)
    assert disparities(data.training) == [9, 9, 9, 6]
    assert len(data.unlabelled) == 1 and np.isnan(data.unlabelled[0].disparity).all()


def test_ground_truth_from_another_archive_finds_its_scene(tmp_path):
    for scene, disparity in ("forest_1s", 4), ("forest_2s", 5):
        truth = f"two_view_training_gt/{scene}/disp0GT.pfm"
        write(tmp_path, *(f"two_view_training/{scene}/im{eye}.png" for eye in "01"), truth, disparity=disparity)
    for size, disparity in ("H", 12), ("Q", 6):
        views = (f"data-{size}/MiddEval3/training{size}/Piano/im{eye}.png" for eye in "01")
        write(tmp_path, *views, f"GT0-{size}/MiddEval3/training{size}/Piano/disp0GT.pfm", disparity=disparity)
    assert disparities(load_corpus(tmp_path).training) == [12, 6, 4, 5]
    shutil.copytree(tmp_path / "two_view_training_gt", tmp_path / "copy")
    with pytest.raises(ValueError, match="forest_1s: its ground truth could be"):
        load_corpus(tmp_path)


def test_kitti_is_read_in_colour_and_labelled_where_it_has_truth(tmp_path, caplog):
    write(tmp_path / "training", "colored_0/000000_10.png", "colored_1/000000_10.png", "disp_occ/000000_10.png")
    write(tmp_path / "training", "colored_0/000000_11.png", "colored_1/000000_11.png")
    write(tmp_path / "training", "image_0/000000_10.png", "image_1/000000_10.png")
    write(tmp_path / "testing", "image_2/000000_10.png", "image_3/000000_10.png")
    for drive, shape in ("drive_sync", SHAPE), ("drive_extract", (512, 1392)):
        write(tmp_path / drive, "image_02/data/0000000000.jpg", "image_03/data/0000000000.jpg", shape=shape)
    assert sizes(load_corpus(tmp_path)) == (1, 0, 3)
    assert "drive_extract is not rectified" in caplog.text


@pytest.mark.parametrize(("frames", "maps"), [("", ""), ("set__frames/", "set__disparity/")])
def test_scene_flow_is_split_by_sequence_across_its_passes(tmp_path, caplog, frames, maps):
    sequences = [*(f"TRAIN/A/{n:04}" for n in range(8)), "funnyworld_x2", "15mm_focallength/scene_forwards/fast"]
    for disparity, sequence in enumerate(sequences, 4):
        for render, suffix in ("frames_cleanpass", "png"), ("frames_finalpass_webp", "webp"):
            for number in "0006", "0007":
                views = (f"{frames}{render}/{sequence}/{eye}/{number}.{suffix}" for eye in ("left", "right"))
                truths = (f"{maps}disparity/{sequence}/{eye}/{number}.pfm" for eye in ("left", "right"))
                write(tmp_path, *views, *truths, disparity=disparity)
    write(tmp_path / "motion_boundaries/funnyworld_x2/into_past", "left/0006.pgm", "right/0006.pgm")
    data = load_corpus(tmp_path)
    assert sizes(data) == (36, 2, 0)
    assert not set(disparities(data.training)) & set(disparities(data.validation))
    assert sizes(load_corpus(tmp_path / frames / "frames_cleanpass/funnyworld_x2")) == (0, 0, 2)
    assert "are unlabelled: 2" in caplog.text


@pytest.mark.parametrize("truth", ["disparity/{:06}.png", "disparity/clip_{:06}.pfm", "disparity.npy", "disp/all.npy"])
def test_the_engines_output_follows_the_views_natural_order(tmp_path, truth):
    expected = list(range(4, 15))
    for index, disparity in enumerate(expected):
        write(tmp_path, f"left/{index + 1}.png", f"right/{index + 1}.png", truth.format(index), disparity=disparity)
    if truth.endswith(".npy"):
        save(tmp_path / truth, np.float32(expected)[:, None, None] * np.ones(SHAPE, np.float32))
    data = load_corpus(tmp_path)
    assert (disparities(data.training), disparities(data.validation)) == (expected[:-1], expected[-1:])


def test_files_as_users_save_them_read_like_clean_ones(tmp_path, caplog):
    write_plain(tmp_path / "clean")
    write_plain(messy := tmp_path / "写真 é")
    grey = texture()
    save(messy / "left/1.png", grey.astype(np.uint16) * 257)
    save(messy / "left/2.png", np.dstack([grey] * 3 + [np.full_like(grey, 128)]))
    (messy / "left/3.png").rename(messy / "left/3.PNG")
    for name in "left/._1.png", "right/Thumbs.db", "__MACOSX/left/1.png", ".cache/left/1.png":
        (messy / name).parent.mkdir(parents=True, exist_ok=True)
        (messy / name).write_bytes(b"\0")
    (messy / "loop").symlink_to(messy)
    for ours, clean in zip(load_corpus(messy).training, load_corpus(tmp_path / "clean").training, strict=True):
        np.testing.assert_equal(vars(ours), vars(clean))
    assert not caplog.text


def truncate(path, size):
    path.write_bytes(path.read_bytes()[:size])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "right/2.png").unlink(), r"left.2\.png has no right view"),
        (lambda root: (root / "left/2.png").unlink(), r"right.2\.png has no left view"),
        (lambda root: shutil.rmtree(root / "right"), "left has no folder called right"),
        (lambda root: save(root / "right/2.png", texture((8, 64))), r"2\.png is 64x8, but .*2\.png is 64x16"),
        (lambda root: save(root / "disparity/2.png", np.ones((8, 64), np.uint16)), r"disparity.2\.png is 64x8"),
        (lambda root: save(root / "disparity/2.png", texture()), r"2\.png: the scale of uint8 disparity is ambiguous"),
        (lambda root: save(root / "disparity/2.npy", np.ones(SHAPE, int)), r"2\.npy: the scale of int\d+ disparity"),
        (lambda root: save(root / "disparity/2.png", texture((*SHAPE, 3))), r"2\.png: holds colours"),
        (lambda root: save(root / "disparity/2.png", np.zeros(SHAPE, np.uint16)), r"2\.png: no pixel has a disparity"),
        (lambda root: save(root / "disparity/9.pfm", np.ones(SHAPE)), r"9\.pfm has no left view"),
        (lambda root: save(root / "disp_left/all.npy", np.ones((2, *SHAPE))), r"all\.npy holds 2 maps for 3"),
        (lambda root: truncate(root / "left/3.png", 200), r"3\.png: the file is damaged"),
        (lambda root: truncate(root / "left/3.png", 0), r"3\.png: the file is damaged"),
        (lambda root: (root / "disparity/2.pfm").write_bytes(b"Pf\n64 16\n-1\n"), r"2\.pfm: the file is damaged"),
        (lambda root: (root / "disparity/2.npy").touch(), r"2\.npy: the file is damaged"),
        (lambda root: write(root / "Art", "view1.png", "view5.png", "disp1.png", unit=3), "none of Middlebury's sizes"),
        (lambda root: write(root / "Art", "view1.png", "view4.png", "disp1.png"), r"view1\.png has no view5"),
        (lambda root: [save(p, np.full(SHAPE, 20000, np.uint16)) for p in root.glob("disp*/*")], "does not align"),
        (lambda root: [shutil.rmtree(folder) for folder in root.iterdir()], "holds no left/ and right/"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_bad_data_is_named_before_training(tmp_path, spoil, message):
    write_plain(tmp_path, truth="disparity/{}.png")
    spoil(tmp_path)
    with pytest.raises(ValueError, match=message):
        load_corpus(tmp_path)


def test_what_is_left_out_is_reported(tmp_path, caplog):
    write_plain(tmp_path / "a", truth="depth/{}.pfm")
    write_plain(tmp_path / "b")
    (tmp_path / "b/disparity/2.pfm").unlink()
    save(tmp_path / "b/left/1.jpg", texture())
    data = load_corpus(tmp_path)
    assert sizes(data) == (2, 0, 4) and disparities(data.training) == [4, 6]
    assert all(str(tmp_path / name) in caplog.text for name in ("a/depth", "b/left/1.jpg", "b/left/2.png"))


@pytest.mark.parametrize(("nearest", "rows"), [(40, 540), (244, 414), (600, 384)])
def test_a_large_pair_is_reduced_with_its_disparity(tmp_path, nearest, rows):
    write(tmp_path, "im0.ppm", "im1.ppm", shape=(1080, 1080), disparity=4)
    save(tmp_path / "disp0.pfm", np.where(np.indices((1080, 1080))[0] < 1000, 4.0, nearest))
    pair = load_corpus(tmp_path).training[0]
    assert pair.frames.shape == (2, rows, rows, 3)
    assert np.unique(pair.disparity[0]) == pytest.approx(np.array([4, nearest]) * rows / 1080)


def test_the_right_eye_sees_no_background_through_gaps_in_the_foreground():
    left = np.float32([[1, 1, 1, 1, 1, 4, np.nan, 4, 1, 1]])
    np.testing.assert_equal(seen_from_right(left), [[1, 4, np.nan, 4, np.nan, np.nan, np.nan, 1, 1, np.nan]])


def test_validation_is_the_usual_scenes_and_a_capped_share_of_other_sets(tmp_path):
    for disparity, name in enumerate(["Art", "Flowerpots", "Laundry", "Moebius", "teddyQ"], 4):
        write(tmp_path / "a" / name, "view1.png", "view5.png", "disp1.png", disparity=disparity)
    for number in range(100):
        write(tmp_path / "a", *(f"{folder}/{number:06}_10.png" for folder in ("image_2", "image_3", "disp_occ_0")))
    data = load_corpus(tmp_path / "a")
    assert sizes(data) == (93, 12, 0) and disparities(data.validation)[:4] == [4, 5, 6, 8]


def test_sequences_are_lazy_bounded_and_picklable(tmp_path, monkeypatch):
    write_plain(tmp_path, 5)
    save(tmp_path / "Photos/trip/large.JPG", texture((1080, 1200)))
    monkeypatch.setattr(checks, "_SECONDS", -1)
    monkeypatch.setattr(corpus, "Cache", lambda: Cache(2 * 14 * SHAPE[0] * SHAPE[1]))
    data = load_corpus(tmp_path)
    assert [data.training[index] is data.training[index] for index in np.arange(5)] == [True] * 2 + [False] * 3
    assert len(pickled := pickle.dumps(data)) < 5000
    assert disparities(pickle.loads(pickled).training) == [4, 5, 6, 7, 8]
    assert [photo.shape for photo in data.photos] == [(540, 600, 3)]
    assert data.photos and not data.unlabelled and not any(vars(Corpus()).values())


def test_the_readers_need_no_pytorch():
    program = "import sys, train.data.datasets; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], cwd=Path(corpus.__file__).parents[3], check=True)


@needs_data
def test_the_real_sets_are_found_and_their_truth_holds_for_both_eyes(monkeypatch):
    monkeypatch.setattr(checks, "_SECONDS", -1)
    root = Path(os.environ["STEREOFILL_DATA"])
    data = load_corpus(root / "train")
    assert (len(data.photos), *sizes(data)) == (1978, 27, 4, 47)
    for pair, scene in zip(data.validation, ("2003/Teddy", "2005/Art", "2005/Laundry", "2006/Flowerpots"), strict=True):
        assert np.array_equal(pair.frames, load_corpus(root / f"train/middlebury{scene}").training[0].frames)
        error = np.abs(seen_from_right(pair.disparity[0]) - pair.disparity[1])
        assert np.mean(error[np.isfinite(error)] > 1) < 0.02 and checks.relative_mismatch(pair) < 0.7
    assert read_pfm(root / "user_files/sceneflow_disparity.pfm").shape == (540, 960)


@pytest.mark.parametrize(("scale", "dtype"), [(b"-0.003922", "<f4"), (b"1.0", ">f4")])
def test_a_pfm_is_read_bottom_up_and_unscaled(tmp_path, scale, dtype):
    path = tmp_path / "disparity.pfm"
    path.write_bytes(b"Pf\n3 2\n" + scale + b"\n" + np.arange(6).astype(dtype).tobytes())
    assert read_pfm(path).tolist() == [[3, 4, 5], [0, 1, 2]]


def test_neither_a_test_scene_nor_any_view_of_a_held_out_one_is_trained_on():
    scenes = ["aloe", "books", "wood", *VALIDATION_SCENES]
    labelled = [Sample(CLASSIC, scene, (Path(), Path()), Truth(Path(scene, "disp1.png"))) for scene in scenes]
    parts = split([*labelled, *(replace(sample, truth=None) for sample in labelled[2:])])
    assert [{sample.scene for sample in part} for part in parts] == [{"wood"}, VALIDATION_SCENES, {"wood"}]
