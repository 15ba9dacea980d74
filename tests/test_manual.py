"""The examples in the README and in `docs`, taken from the pages themselves."""

import argparse
import re
import runpy
import shlex
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest

from bench import reduction
from bench.workloads import pinhole_rig
from export.format.bundle import SHIPPED
from tests.engine.sources.samples import save, save_clip, save_folder
from train.data import ball

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
SIZE = 640, 480
RUN_ELSEWHERE = "gpu.md", "standalone.md"  # their Python needs a GPU, or an exported file
# These need a camera, a data set or a board, or take minutes. Their options are checked, and their own tests run them.
NOT_RUN = re.compile(
    r"--camera|--demo|--remove |--tensorrt --size|"
    r"--data (?!my-pairs)|runs/depth/|--board|--holes|--rooms|compare|raftstereo"
    r"|lama_fp32"
)
SHORTER = {" --out clean": " --segmenter none --out clean"}
SHORTER |= {"--minutes 20": "--steps 1", " --tensorrt": "", "-m bench": "-m bench --sizes 96x64 --clips 1 --frames 2"}
ROS_CAMERA = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [640, 0, 320, 0, 640, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [640, 0, 320, SHIFT, 0, 640, 240, 0, 0, 0, 1, 0]}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("python -m ")]


def run(command):
    _, _, module, *arguments = shlex.split(command, comments=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [module, *arguments])
        patch.setattr(signal, "signal", lambda *_: None)
        patch.delitem(sys.modules, module if "." in module else f"{module}.__main__", raising=False)
        with pytest.raises(SystemExit) as ending:
            runpy.run_module(module, run_name="__main__")
            sys.exit()
    assert not ending.value.code, command
    return arguments


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Every file that an example reads."""
    folder = tmp_path_factory.mktemp("samples")
    pairs, masks = zip(*ball.ball_clip(2, SIZE[::-1]), strict=True)
    save_clip(folder / "clip.mp4", [np.hstack(pair) for pair in pairs])
    save(folder / "pair.png", np.hstack(pairs[0])[::4, ::4])
    save(folder / "mask.png", masks[0][0])
    save_folder(folder / "masks", [mask[0] for mask in masks])
    for eye, side in enumerate(("left", "right")):
        shutil.copytree(save_folder(folder / side, [pair[eye] for pair in pairs]), folder / "my-pairs" / side)
        (folder / f"{side}.yaml").write_text(ROS_CAMERA.replace("SHIFT", str(-40 * eye)))
    pinhole_rig(SIZE).save(folder / "rig.yaml")
    return folder


@pytest.fixture(autouse=True)
def in_a_folder_of_samples(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_every_command_has_options_that_exist(page, monkeypatch):
    pytest.importorskip("torch")
    parse, unknown = argparse.ArgumentParser.parse_known_args, []

    def parse_and_stop(*args):
        sys.exit(unknown.append(parse(*args)[1]))

    monkeypatch.setattr(argparse.ArgumentParser, "parse_known_args", parse_and_stop)
    for command in commands(page):
        for checkpoint in map(Path, re.findall(r"\S+\.safetensors|raftstereo.onnx|lama_fp32.onnx", command)):
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SHIPPED / "depth_fast.safetensors", checkpoint)
        run(command)
    passed_on = ["train.renew" in command for command in commands(page)]  # to `python -m train`
    assert all(allowed or not options for options, allowed in zip(unknown, passed_on, strict=True))


@pytest.mark.parametrize("page", [page for page in PAGES if any(not NOT_RUN.search(c) for c in commands(page))])
def test_the_commands_of_a_page_run_in_order_and_write_what_they_name(page, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(reduction, "SIZE", (192, 144))
    monkeypatch.setattr(reduction, "CLIPS", 1)
    for command in (command for command in commands(page) if not NOT_RUN.search(command)):
        for long, short in SHORTER.items():
            command = command.replace(long, short)
        arguments = run(command)
        for option in {"--out", "--depth-out"}.intersection(arguments):
            assert any(Path().glob(f"{Path(arguments[arguments.index(option) + 1]).with_suffix('')}*")), command


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page not in RUN_ELSEWHERE])
def test_the_python_of_a_page_runs(page, monkeypatch):
    open_clip = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: open_clip("clip.mp4"))
    for window_call in "imshow", "waitKey":
        monkeypatch.setattr(cv2, window_call, lambda *_: None)
    names = {side: cv2.imread(f"{side}/0.png") for side in ("left", "right")}
    for block in blocks(page, "python"):
        exec(block, names)
    if "result" in names:
        assert names["result"].disparity.shape == SIZE[::-1]
    elif "clip" in names:
        assert names["clip"].object_masks.any()
    else:
        assert names["rig"].baseline == 40 / 640


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        assert (folder / (path or page)).exists(), path
        with suppress(KeyError):
            headings = re.findall(r"^#+ (.*)", PAGES[Path(path or page).name], re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
