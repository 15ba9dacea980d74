"""Activation ranges, and the FP16 and INT8 graphs that are fitted to them."""

import json
from statistics import fmean

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from bench import reduction
from bench.metrics import bad_pixels, non_occluded
from calibration import CalibrationError
from calibration.__main__ import main as calibrate
from calibration.ranges import Probe, Ranges
from engine import StereoEngine
from engine.backends.cuda.partwise import plan_of_part
from export.__main__ import main as export
from export.bundle import BundleError
from export.format.bundle import Bundle
from export.passes.fp16 import to_fp16
from export.passes.int8 import to_int8, to_uint8
from export.passes.int8.saturate import saturate
from export.passes.join import join
from export.tensorrt import EngineBuilder
from train.data.ball import ball_clip
from train.data.clips import CLIPS

IMAGE = {"x": np.random.default_rng(0).uniform(0, 1, (1, 16, 8, 8)).astype(np.float32)}


def three_layers(gain=1.0):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
        net (float[1, 16, 8, 8] x) => (float[1, 16, 8, 8] y) {
            a = Conv(x, first)  b = Relu(a)  c = Conv(b, second)  d = Relu(c)  y = Conv(d, last)
        }""")
    weights = np.random.default_rng(1).normal(0, 0.3, (3, 16, 16, 1, 1)) * np.reshape(
        [1, gain, 1 / gain], (3, 1, 1, 1, 1)
    )
    model.graph.initializer.extend(
        map(numpy_helper.from_array, weights.astype(np.float32), ("first", "second", "last"))
    )
    graph = model.SerializeToString()
    (probe := Probe(graph)).observe(IMAGE)
    return graph, probe.bounds


def run(graph, image=IMAGE):
    return onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]).run(None, image)[0]


def kernels(graph):
    return [node.input[1] for node in onnx.load_from_string(graph).graph.node if node.op_type == "Conv"]


def test_the_probe_finds_each_tensors_extremes():
    graph, bounds = three_layers()
    first = numpy_helper.to_array(onnx.load_from_string(graph).graph.initializer[0])[..., 0, 0]
    a = np.einsum("oi,nihw->nohw", first, IMAGE["x"])
    assert bounds["a"] == pytest.approx((a.min(), a.max()), abs=1e-5) and bounds["b"] == (0, bounds["a"][1])


def test_only_what_would_overflow_stays_fp32():
    assert kernels(to_fp16(*three_layers())) == ["first.fp16", "second.fp16", "last.fp16"]
    assert kernels(to_fp16(*three_layers(gain=1e5))) == ["first.fp16", "second", "last"]


@pytest.mark.parametrize("quantise", [to_int8, to_uint8])
def test_eight_bits_round_every_layer_and_stay_close(quantise):
    graph, bounds = three_layers()
    quantised = quantise(graph, bounds)
    assert set(kernels(quantised)).isdisjoint(kernels(graph))
    assert 0 < np.abs(run(quantised) - run(graph)).max() < 0.03 * np.abs(run(graph)).max()


def operators(graph):
    return [node.op_type for node in onnx.load_from_string(graph).graph.node]


@pytest.mark.parametrize("quantise", [to_int8, to_uint8])
@pytest.mark.parametrize("shape", [(8, 8), (7, 11)])
def test_a_u_net_stays_in_eight_bits_from_end_to_end_at_any_size(quantise, shape):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
        net (float[1, 16, h, w] x) => (float[2, 16, h, w] y) <float low = {-1}, float high = {1}> {
            a = Conv(x, first)  b = Relu(a)  c = Conv<strides = [2, 2]>(b, second)  size = Shape(b)
            d = Resize<mode = "nearest", coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(
                c, , , size)
            e = Add(b, d)  f = Conv(e, last)  g = Clip(f, low, high)  h = Conv(x, last)  y = Concat<axis = 0>(g, h)
        }""")
    model.graph.initializer.extend(onnx.load_from_string(three_layers()[0]).graph.initializer)
    graph, image = model.SerializeToString(), {"x": np.random.default_rng(2).random((1, 16, *shape), np.float32)}
    (probe := Probe(graph)).observe(image)
    quantised = quantise(graph, probe.bounds)
    assert 0 < np.abs(run(quantised, image) - run(graph, image)).mean() < 0.02
    assert quantise is to_int8 or operators(quantised).count("QuantizeLinear") == 1


@pytest.mark.parametrize("ending", ["y = Conv(x, first)  z = Relu(y)", "z = Conv(x, first)  y = Clip(z, low, high)"])
def test_a_limit_is_left_to_the_rounding_only_where_that_changes_nothing(ending):
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 18]>
        net (float[1, 16, 8, 8] x) => (float[1, 16, 8, 8] y) <float low = {{1}}, float high = {{2}}> {{ {ending} }}""")
    model.graph.initializer.extend(onnx.load_from_string(three_layers()[0]).graph.initializer[:1])
    (probe := Probe(graph := model.SerializeToString())).observe(IMAGE)
    assert np.abs(run(to_uint8(graph, probe.bounds)) - run(graph)).max() < 0.05


def test_only_the_layers_that_describe_a_picture_saturate():
    graph, bounds = three_layers(gain=100)
    narrowed = saturate(graph, bounds, ["second"])
    assert list(narrowed["c"]) == [-6, 6] and narrowed["y"] == bounds["y"] and bounds["c"][1] > 100
    spec, body = Bundle.open().parts["depth_fast"], Bundle.open().graph("depth_fast")
    assert len({*spec.describers} & {*kernels(body)}) >= 2


def test_no_two_products_overflow_sixteen_bits():
    body = onnx.load_from_string(to_uint8(*three_layers())).graph
    weights = [numpy_helper.to_array(tensor) for tensor in body.initializer if len(tensor.dims) == 4]
    assert len(weights) == 3
    assert all(255 * np.abs(kernel.reshape(16, 8, 2).sum(2, dtype=int)).max() < 2**15 for kernel in weights)


@pytest.mark.parametrize("exposure", [1, 0.15])
def test_the_shipped_int8_matches_as_well_as_fp32_in_any_light(exposure):
    scenes = [next(CLIPS["busy"](seed, 2, (330, 400))) for seed in range(8)]

    def bad(precision):
        engine = StereoEngine(device="cpu", check_frames=False, precision=precision)
        for scene in scenes:
            engine.reset()
            result = engine.process(*(exposure * scene.frames).astype(np.uint8))
            yield bad_pixels(result.disparity, non_occluded(scene.disparity), px=2)

    assert 0 < abs(fmean(bad("int8")) - fmean(bad("fp32"))) < 0.6


def test_int8_is_the_default_only_where_it_is_fast():
    bundle = Bundle.open()
    assert [bundle.cpu_precision("depth_fast", fast) for fast in (True, False)] == ["uint8", "fp32"]
    assert bundle.in_precision("fp32").cpu_precision("depth_fast", True) == "fp32"
    assert bundle.cpu_precision("dispnet", True) == "fp32" and bundle.gpu_precision("depth_fast") == "fp16"
    with pytest.raises(BundleError, match="no INT8 graphs for this device"):
        bundle.in_precision("int8").check_precision(on_gpu=True)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for index, (frames, _) in enumerate(ball_clip(2, (144, 192))):
        cv2.imwrite(str(folder / f"{index}.png"), np.hstack(frames))
    path = folder.parent / "ranges.json"
    assert calibrate(["ranges", "--video", str(folder), "--layout", "sbs", "--out", str(path)]) == 0
    return path


@pytest.fixture
def exporting(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(reduction, "SIZE", (192, 144))
    monkeypatch.setattr(reduction, "CLIPS", 1)
    options = ["--out", str(tmp_path), "--depth", "fast", "--inpaint", "fast", "--ranges", str(recorded)]
    return lambda *more: export([*options, *more])


def test_recorded_ranges_give_int8_graphs_that_run(exporting, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(reduction, "TOLERANCE", -99)
    exporting("--tolerance", "5")
    assert not any(part.prefers_int8 for part in Bundle.open(tmp_path).parts.values())
    assert capsys.readouterr().out.count(": written") == 3
    frames, _ = next(ball_clip(1, (144, 192)))
    full, reduced = (
        StereoEngine(device="cpu", models=tmp_path, precision=p).process(*frames) for p in ("fp32", "int8")
    )
    assert 0 < np.median(np.abs(full.disparity - reduced.disparity)) < 0.2
    pytest.importorskip("tensorrt_rtx")
    bundle = Bundle.open(tmp_path).in_precision("int8")
    assert EngineBuilder().build(join(plan_of_part("depth_fast", {"height": 144, "width": 192, "levels": 12}, bundle)))


def test_a_graph_that_loses_too_much_is_refused(exporting, tmp_path, capsys):
    exporting("--tolerance", "-99")
    assert capsys.readouterr().out.count("refused") == 3
    with pytest.raises(BundleError, match="no INT8"):
        StereoEngine(device="cpu", models=tmp_path, precision="int8")


def test_ranges_that_fit_only_some_networks_serve_those(exporting, recorded, tmp_path, capsys):
    graph, some = Bundle.open().graph("completion"), Ranges()
    some.add(graph, Ranges.load(recorded).of(graph))
    some.save(path := tmp_path / "some.json")
    exporting("--ranges", str(path), "--tolerance", "5")
    assert [name for name, part in Bundle.open(tmp_path).parts.items() if "int8" in part.graphs] == ["completion"]
    assert "not those of these weights of depth_fast, inpaint_fast" in capsys.readouterr().err


def test_ranges_of_other_weights_or_a_newer_release_are_refused(exporting, tmp_path):
    Ranges().save(other := tmp_path / "other.json")
    with pytest.raises(SystemExit, match="not those of these weights"):
        exporting("--ranges", str(other))
    other.write_text(json.dumps({"format_version": 2, "graphs": {}}))
    with pytest.raises(CalibrationError, match="upgrade"):
        Ranges.load(other)
