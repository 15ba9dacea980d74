"""`--inpaint THEIRS.onnx`, with a local mean behind the ports that LaMa and MI-GAN are exported with."""

import threading

import numpy as np
import onnx
import pytest

from engine import StereoEngine, StereoFrame
from engine.backends.cpu.runner import CpuRunner
from export.__main__ import main
from export.format.bundle import Bundle
from tests.engine.scenes import views
from tests.engine.things import Thing, backdrop

TINT = 12  # grey levels of red that the model adds, by which its work is known in a grey scene
PORTS = "float[batch, 3, 128, 128] image, float[batch, 1, 128, 128] mask"
CAST = "floats = Cast<to = 1>(image)  picture = Div(floats, top)  flags = Cast<to = 1>(mask)  known = Div(flags, top)"
# Each makes `picture` and `known`, both from 0 to 1, and its `output` from what is `painted`.
FORMS = {
    "LaMa": (
        {"inputs": PORTS, "reading": "picture = Identity(image)  known = Sub(one, mask)"},
        "takes 0 to 1, with 1 in the hole, and gives 0 to 255",
    ),
    "MI-GAN's pipeline": (
        {
            "inputs": "uint8[b, 3, h, w] image, uint8[b, 1, h, w] mask",
            "reading": CAST,
            "writing": "levels = Mul(painted, top)  output = Cast<to = 2>(levels)",
            "element": 2,
            "opset": 12,
        },
        "takes 0 to 255, with 0 of 255 in the hole, and gives 0 to 255",
    ),
    "MI-GAN's generator": (
        {
            "inputs": "float[1, 4, 128, 128] input",
            "reading": "centred, signed = Split<axis = 1, split = [1, 3]>(input)  known = Add(centred, half)"
            " halved = Mul(signed, half)  picture = Add(halved, half)",
            "writing": "lowered = Sub(painted, half)  output = Div(lowered, half)",
            "opset": 11,
        },
        "takes -1 to 1, with -0.5 in the hole, and gives -1 to 1",
    ),
}


def inpainter(path, inputs, reading, writing="output = Mul(painted, top)", element=1, opset=12):
    mean = "AveragePool<kernel_shape = [{0}, {1}], pads = [{2}, {3}, {2}, {3}]>"
    down, across = mean.format(61, 1, 30, 0), mean.format(1, 61, 0, 30)
    model = onnx.parser.parse_model(f"""<ir_version: 7, opset_import: ["": {opset}]> net ({inputs}) => ()
        <float zero = {{0}}, float tiny = {{0.000001}}, float half = {{0.5}}, float one = {{1}}, float top = {{255}},
         float[3, 1, 1] tint = {{{TINT / 255}, 0, 0}}> {{
            {reading}
            bounded = Clip(picture, zero, one)  weight = Clip(known, tiny, one)  shown = Mul(bounded, weight)
            rows = {down}(shown)  sums = {across}(rows)  some = {down}(weight)  count = {across}(some)
            mean = Div(sums, count)  tinted = Add(mean, tint)  painted = Clip(tinted, zero, one)  {writing}
        }}""")
    model.graph.output.append(onnx.helper.make_tensor_value_info("output", element, [None] * 4))
    onnx.save(model, path)
    return str(path)


def export(folder, **form):
    main(["--inpaint", inpainter(folder / "theirs.onnx", **form), "--out", str(folder / "bundle")])
    return folder / "bundle"


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    bundle = export(tmp_path_factory.mktemp("lama"), **FORMS["LaMa"][0])
    with StereoEngine(device="cpu", models=bundle, check_frames=False) as engine:
        yield engine


def scene(pan=0):
    frames, masks = Thing(170, 120, 24, (30, 36)).over(backdrop())
    return np.roll(frames, pan, 2), np.roll(masks, pan, 2)


def redness(result):
    """In each eye's inpainted pixels."""
    blue, _, red = np.moveaxis(views(result).astype(int), 3, 0)
    return [np.median(eye[origins == 3]) for eye, origins in zip(red - blue, result.origins(), strict=True)]


@pytest.mark.parametrize("name", FORMS)
def test_each_published_form_is_recognised(tmp_path, name):
    form, convention = FORMS[name]
    assert Bundle.open(export(tmp_path, **form)).provenance["retouch_imported"]["convention"] == convention


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (
            {"inputs": "float[1, 3, 64, 64] picture", "reading": "known = Identity(picture)"},
            "a colour picture and a mask",
        ),
        (FORMS["LaMa"][0] | {"writing": "output = Mul(painted, zero)"}, "does not inpaint"),
    ],
)
def test_another_kind_of_model_is_refused(tmp_path, form, cause):
    with pytest.raises(SystemExit, match=cause):
        export(tmp_path, **form)
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize("offline", [False, True])
def test_a_recording_has_the_answer_in_both_eyes_from_its_first_frame(engine, offline):
    frames, masks = scene()
    engine.reset()
    for result in engine.stream([StereoFrame(*frames, *masks)] * 3, offline=offline):
        assert redness(result) == pytest.approx([TINT, TINT], abs=2)


def test_a_late_answer_fades_in_where_the_scene_has_gone_and_no_frame_waits_for_it(engine, monkeypatch):
    calls, go, done, run = [], threading.Event(), threading.Event(), CpuRunner.run

    def held_back(self, part, **inputs):
        if part == "retouch_imported":
            calls.append(go.wait(60))
        outputs = run(self, part, **inputs)
        if calls and part == "reveal" and threading.current_thread() is not threading.main_thread():
            done.set()
        return outputs

    def play(pans):
        return [engine.process(*frames, *masks) for frames, masks in map(scene, pans)]

    engine.reset()
    (wanted,) = engine.stream([StereoFrame(*scene()[0], *scene()[1])])
    engine.reset()
    monkeypatch.setattr(CpuRunner, "run", held_back)
    assert all(redness(result) == [0, 0] for result in play(range(0, 12, 3)))
    go.set()
    assert done.wait(60)
    later = play([12] * 10)
    assert calls == [True] and np.diff([redness(result)[0] for result in later]).max() <= TINT / 3
    core = np.roll(wanted.origins() == 3, 12, 2)
    assert np.median(np.abs(views(later[-1]) - np.roll(views(wanted), 12, 2).astype(int))[core]) <= 1
