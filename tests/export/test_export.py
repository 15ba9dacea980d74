import json
import shutil

import numpy as np
import onnx
import pytest
import torch

from engine import StereoEngine
from engine.backends.cpu.opencv import OPENCV_PARTS
from export import deploy
from export.__main__ import main
from export.bundle import BundleError
from export.format.bundle import SHIPPED, Bundle
from export.format.catalogue import MODELS, QUALITIES
from export.format.installed import GRAPHS, installed_parts
from export.format.vocabulary import CELL, LEVEL_PX, LEVELS_MULTIPLE
from export.parity import check_parity, peak_activation
from export.parts import PARTS, load_module
from export.passes.fp16 import FP16_CEILING
from train.checkpoint import load_checkpoint, save_checkpoint
from train.data.ball import ball_clip
from train.models import completion, cost_volume, depth
from train.models.depth import DepthNet

BUNDLE = Bundle.open()


def disparity(**options):
    frames, _ = next(ball_clip(1, (96, 160)))
    with StereoEngine(device="cpu", **options) as engine:
        return engine.process(*frames).disparity


@pytest.mark.parametrize("name", BUNDLE.parts)
def test_each_graph_in_the_package_is_that_of_its_module(name):
    """If not, run `python -m export.renew --parts NAME`."""
    spec, module = BUNDLE.parts[name], load_module(name, BUNDLE.checkpoint(name))
    for precision in ("fp32", "fp16") if spec.learned else ("fp32",):
        check_parity(name, module, BUNDLE.graph(name, precision), precision)
    assert [(key, port.dtype) for key, port in spec.inputs.items()] == [(k, p.dtype) for k, p in module.inputs.items()]
    assert {key: port.tolerance for key, port in spec.outputs.items()} == module.outputs
    assert spec.on_crops == module.on_crops


def test_every_part_is_either_installed_or_a_models():
    assert {*installed_parts()} == {name for name, part in PARTS.items() if not part.architecture}
    assert {part for model in MODELS for part in model.parts} == PARTS.keys() - installed_parts()
    assert all(PARTS[part].architecture.__name__ == model.architecture for model in MODELS for part in model.parts)


def test_without_pytorch_a_bundle_of_the_real_time_networks_alone_is_written_and_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(deploy, "find_spec", lambda _: None)
    main(["--out", str(tmp_path)])
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert [*manifest["parts"]] == [part for model in BUNDLE.models if model.name in QUALITIES for part in model.parts]
    assert {model["kind"] for model in manifest["models"]} == {"depth/1", "completion/1", "inpainting/1"}
    for part in manifest["parts"].values():
        assert all(port["unit"] for port in (*part["inputs"].values(), *part["outputs"].values()))
        for precision in "fp32", "fp16":
            onnx.checker.check_model(tmp_path / part["graphs"][precision])
    assert np.array_equal(disparity(models=tmp_path), disparity())
    with pytest.raises(BundleError, match="needs PyTorch"):
        deploy.export_bundle(tmp_path, {"depth": SHIPPED / "depth_fast.safetensors"})


def test_only_networks_leave_fp32():
    for bundle in BUNDLE, BUNDLE.in_precision("fp16"), BUNDLE.in_precision("int8"):
        assert (bundle.gpu_precision("motion"), bundle.gpu_precision("completion")) == ("fp32", "fp16")
        assert bundle.cpu_precision("motion", fast_int8=True) == "fp32"


def test_a_users_checkpoint_is_traced_and_run(tmp_path):
    network = load_checkpoint(SHIPPED / "depth_fast.safetensors", DepthNet)
    with torch.no_grad():
        network.refinement.heads.bias[-8:-4] += 40  # the residual, in eighths of a pixel
    save_checkpoint(tmp_path / "mine.safetensors", network, {"steps": 1})
    main(["--out", str(tmp_path / "mine"), "--depth", str(tmp_path / "mine.safetensors")])
    assert Bundle.open(tmp_path / "mine").provenance["depth_fast"]["steps"] == 1
    for quality in QUALITIES:  # neither falls back to the shipped weights, in any precision
        change = disparity(models=tmp_path / "mine", quality=quality) - disparity(precision="fp32")
        assert np.median(change) == pytest.approx(5, abs=0.02)
    with pytest.raises(SystemExit, match="second pass of the `best`"):
        main(["--out", str(tmp_path / "other"), "--depth", "fast", "--detail", str(tmp_path / "mine.safetensors")])
    with pytest.raises(SystemExit, match="holds a DepthNet, where --inpaint takes"):
        main(["--out", str(tmp_path / "other"), "--inpaint", str(tmp_path / "mine.safetensors")])


def test_parity_refuses_a_graph_of_other_weights_and_sees_an_overflow():
    bundle = Bundle.open()
    module = load_module("depth_fast", bundle.checkpoint("depth_fast"))
    assert peak_activation(module) < FP16_CEILING
    with torch.no_grad():
        module.network.refinement.heads.weight *= 1e4
    with pytest.raises(BundleError, match="differs from PyTorch"):
        check_parity("depth_fast", module, bundle.graph("depth_fast"), "fp32")
    assert peak_activation(module) > FP16_CEILING


@pytest.mark.parametrize("part", OPENCV_PARTS)
def test_opencv_gives_what_the_module_gives(part):
    module = load_module(part, None)
    inputs = module.example(61, 83, 8, seed=0)
    expected = module(*map(torch.tensor, inputs.values()))
    for got, wanted, tolerance in zip(OPENCV_PARTS[part](inputs), expected, module.outputs.values(), strict=True):
        if part in ("warp", "reveal", "resize_frames"):
            tolerance = 6  # OpenCV 4 rounds positions to 1/32 px, and the images are noise
        assert got.shape == wanted.shape
        got = got != 0 if part == "warp_masks" else got  # any value but 0 marks a mask
        assert np.mean(np.abs(got - wanted.float().numpy()) > tolerance) < 0.001


def test_the_format_and_the_networks_agree_on_their_constants():
    assert (cost_volume.STRIDE, depth.SLAB, completion.CELL) == (LEVEL_PX, LEVELS_MULTIPLE, CELL)


def test_an_export_replaces_the_bundle_in_its_folder_and_nothing_else(tmp_path):
    (tmp_path / "mine.onnx").touch()
    deploy.export_bundle(tmp_path, {})
    bundle = deploy.export_bundle(tmp_path, {"depth": "fast"})
    assert {path.name for path in tmp_path.glob("*.onnx")} - bundle.sha256.keys() == {"mine.onnx"}


def test_a_bundle_that_cannot_be_written_whole_leaves_the_one_before(tmp_path):
    bundle = deploy.export_bundle(tmp_path, {"depth": "fast", "inpaint": "fast"})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match="nowhere"):
        Bundle.create(tmp_path, {}, {**dict.fromkeys(bundle.sha256, b"new"), "nowhere/last": b""}, {}, ())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_package_holds_nothing_derived_and_no_paths():
    assert {path.name for path in SHIPPED.iterdir()} == {*BUNDLE.sha256, "manifest.json"}
    assert not any("fp16" in name for name in BUNDLE.sha256)
    assert not any(b"site-packages" in BUNDLE.graph(part) for part in BUNDLE.parts)
    assert sum(path.stat().st_size for folder in (SHIPPED, GRAPHS) for path in folder.iterdir()) < 23e6


@pytest.mark.parametrize("name", ["depth_fast.fp32.onnx.gz", "depth_fast.safetensors"])
def test_a_damaged_or_missing_bundle_is_named(tmp_path, name):
    folder = shutil.copytree(SHIPPED, tmp_path / "bundle")
    (folder / name).write_bytes(b"cut short")
    with pytest.raises(BundleError, match=f"{name} is damaged"):
        disparity(models=folder, precision="fp32")
    with pytest.raises(BundleError, match="python -m export"):
        Bundle.open(tmp_path)


def test_fusion_averages_one_surface_and_picks_between_two():
    plain, fine = torch.tensor([10.0, 10, 10]), torch.tensor([11.0, 30, 30])
    fused, confidence = load_module("fuse", None)(
        plain, torch.tensor([0.9, 0.9, 0.3]), fine, torch.tensor([0.3, 0.3, 0.9])
    )
    assert fused.tolist() == pytest.approx([10.25, 10, 30])
    assert confidence.tolist() == pytest.approx([0.3, 0.63 / 0.73, 0.63 / 0.73])
