"""What earlier releases wrote must open and run with its own weights, without PyTorch.

`stored.tar.xz` is never made again. It holds narrow networks with random weights: `format2` is a bundle of them from
release 0.1.0, with INT8 graphs; `ranges1.json` has their ranges; `format3` has the same networks. Each part's `.npz`
has some inputs, and the first output of that release's PyTorch module.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from calibration.ranges import Ranges
from export.bundle import BundleError
from export.format.bundle import Bundle
from export.format.rebuild import rebuild
from export.passes.fp16 import to_fp16

PARTS = "depth_fast", "completion", "inpaint_fast"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("stored.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def error(stored, bundle, part, precision="fp32"):
    """The mean difference from the stored output."""
    arrays, spec = np.load(stored / f"{part}.npz"), bundle.parts[part]
    session = onnxruntime.InferenceSession(bundle.graph(part, precision), providers=["CPUExecutionProvider"])
    got = session.run(None, {name: arrays[name] for name in spec.inputs})[0]
    return np.abs(got - arrays[next(iter(spec.outputs))]).mean()


@pytest.mark.parametrize("folder", ["format2", "format3"])
@pytest.mark.parametrize("part", PARTS)
def test_each_network_gives_what_it_gave_then(stored, folder, part):
    assert error(stored, Bundle.open(stored / folder), part) < 1e-3 < 0.05 < error(stored, Bundle.open(), part)


@pytest.mark.parametrize("precision", ["fp16", "int8", "uint8"])
@pytest.mark.parametrize("part", ["completion", "inpaint_fast"])
def test_format_2_keeps_its_reduced_precision(stored, part, precision):
    bundle = Bundle.open(stored / "format2")
    assert (
        error(stored, bundle, part) < error(stored, bundle, part, precision) < 0.1 * error(stored, Bundle.open(), part)
    )
    assert (bundle.cpu_precision(part, fast_int8=True) == "uint8") == (part == "completion")


@pytest.mark.parametrize(("part", "stage"), [("completion", "complete"), ("inpaint_fast", "invent_fast")])
def test_format_2_keeps_the_ranges_of_its_eight_bit_layers(stored, part, stage):
    def grids(graph):
        constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        layers = [node for node in graph.node if node.op_type == "QLinearConv"]
        return np.array([[constants[node.input[index]] for index in (1, 2, 6, 7)] for node in layers])

    old = grids(onnx.load(stored / "format2" / f"{stage}.uint8.onnx").graph)
    new = grids(onnx.load_from_string(Bundle.open(stored / "format2").graph(part, "uint8")).graph)
    assert len(old) > 3 and new == pytest.approx(old, rel=1e-5)


def test_a_network_that_format_2_kept_in_fp32_stays_so(stored):
    bundle = Bundle.open(stored / "format2")
    spec, full = bundle.parts["completion"], bundle.graph("completion")
    assert bundle.graph("completion", "fp16") == to_fp16(full)
    assert rebuild(spec.kind, bundle.read(spec.checkpoint), "fp16", lambda _: bundle.read(spec.graphs["fp32"])) == full


def test_the_engine_runs_each_without_pytorch(stored):
    program = """
import sys
sys.modules["torch"] = None
import numpy as np
from engine import StereoEngine
from train.data.ball import ball_clip
frames, masks = next(ball_clip(1, (96, 128)))
def run(models, precision="fp32"):
    result = StereoEngine(device="cpu", models=models, precision=precision, check_frames=False).process(*frames, *masks)
    assert np.isfinite(result.disparity).all() and (result.left != frames[0]).any(2)[masks[0]].mean() > 0.9
    return result.left
old, new = sys.argv[1:]
assert np.array_equal(run(old), run(new)) and not np.array_equal(run(old), run(None))
run(old, "int8")
"""
    command = [sys.executable, "-c", program, stored / "format2", stored / "format3"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize("part", PARTS)
def test_checkpoints_of_format_1_give_what_they_gave_then(stored, part):
    import torch

    from export.parts import load_module

    arrays, module = (
        np.load(stored / f"{part}.npz"),
        load_module(part, Bundle.open(stored / "format2").checkpoint(part)),
    )
    with torch.no_grad():
        got = module(*(torch.tensor(arrays[name]) for name in module.inputs))[0].numpy()
    assert np.median(np.abs(got - arrays[next(iter(module.outputs))])) < 1e-3


def test_ranges_of_format_1_serve_the_graphs_that_are_the_same(stored):
    ranges, bundle = Ranges.load(stored / "ranges1.json"), Bundle.open(stored / "format2")
    assert len(ranges.of(bundle.graph("depth_fast"))) > 50 and ranges.of(bundle.graph("completion")) is None


@pytest.mark.parametrize(
    ("folder", "spoil", "words"),
    [
        ("format2", lambda saved: saved["stages"].pop("complete"), "lacks the part `completion`"),
        ("format2", lambda saved: saved["provenance"].pop("inpaint_fast"), "lacks a model for `inpaint`"),
        ("format3", lambda saved: saved["parts"].pop("depth_fast"), "lacks the part `depth_fast`"),
        ("format3", lambda saved: saved["parts"]["completion"]["graphs"].clear(), "lacks the part `completion`"),
        ("format3", lambda saved: saved["parts"]["completion"]["inputs"].pop("hidden"), "other ports"),
        ("format3", lambda saved: saved["models"][0].update(kind="depth/99"), "depth/99; upgrade"),
        ("format3", lambda saved: saved.update(format_version=4), "format 4; upgrade"),
        ("format3", lambda saved: saved.update(format_version=1), "export its checkpoints again"),
        ("format3", lambda saved: saved.update(models=7), "not a bundle's manifest"),
    ],
)
def test_a_faulty_manifest_gets_one_line(stored, tmp_path, folder, spoil, words):
    saved = json.loads((stored / folder / "manifest.json").read_text())
    spoil(saved)
    (tmp_path / "manifest.json").write_text(json.dumps(saved))
    with pytest.raises(BundleError, match=words) as caught:
        Bundle.open(tmp_path)
    assert "\n" not in str(caught.value)


def test_format_2_needs_none_of_its_unlearned_parts(stored, tmp_path):
    folder = shutil.copytree(stored / "format2", tmp_path / "bundle", ignore=shutil.ignore_patterns("reveal.*"))
    assert Bundle.open(folder).graph("reveal") == Bundle.open().graph("reveal")
