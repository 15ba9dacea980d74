"""`StereoEngine` with the shipped models on the stand-ins, against the CPU backend."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from engine import StereoEngine, StereoFrame
from engine.deploy.engines import build_engines
from engine.errors import BackendError
from export.deploy import export_bundle
from tests.engine.backends.agreement import SIZE, assert_agree, clip, on_cpu, rig

pytest.importorskip("cuda.bindings.driver")
from tests.engine.backends.stand_ins.caller import Caller, DLPackArray, InterfaceArray

WAITS = "cuEventSynchronize", "cuStreamSynchronize"


@pytest.fixture(scope="module")
def expected():
    return on_cpu(clip(), quality="best")


def on_device(caller, frame, kind=InterfaceArray):
    names = [name for name in ("left", "right", "mask", "right_mask") if getattr(frame, name) is not None]
    return replace(frame, **{name: kind(caller.produce(getattr(frame, name))) for name in names})


def test_auto_chooses_tensorrt_and_agrees_with_the_cpu_on_host_and_device_frames(trt, cuda, expected):
    caller = Caller(cuda, cuda.new_context(0))
    frames = [on_device(caller, *pair) for pair in zip(clip(), [InterfaceArray, DLPackArray] * 2, strict=True)]
    with StereoEngine() as engine:
        assert (engine.backend, engine.precision) == ("tensorrt 10.3.0 on Stand-in A", "fp16")
        assert_agree(list(engine.stream(clip())), expected)
        engine.reset()
        with caller.current():
            results = list(engine.stream(frames, cuda_stream=caller.stream))
    assert results[0].left.__cuda_array_interface__["stream"] == caller.stream
    assert_agree(results, expected)
    del results
    assert cuda.live == cuda.graphs == {}


def test_onnxruntime_agrees_with_the_cpu_as_masks_come_and_go(cuda, libraries, monkeypatch):
    frames = [frame if index % 2 else replace(frame, mask=None) for index, frame in enumerate(clip())]
    expected = on_cpu(frames, quality="fast")
    libraries.install_onnxruntime(monkeypatch, cuda)
    with StereoEngine(backend="onnxruntime", quality="fast") as engine:
        assert engine.backend == "onnxruntime on Stand-in A"
        assert_agree(list(engine.stream(frames)), expected)


def test_torch_agrees_with_the_cpu(cuda, libraries, monkeypatch):
    pytest.importorskip("torch")
    expected = on_cpu(clip()[:3], quality="fast")
    libraries.install_torch(monkeypatch, cuda)
    with StereoEngine(backend="torch", quality="fast") as engine:
        assert engine.backend == "torch on Stand-in A"
        assert_agree(list(engine.stream(clip()[:3])), expected)


def test_a_box_is_followed_as_on_the_cpu(trt):
    rows, columns = np.nonzero(clip()[0].mask)
    results = []
    for device in 0, "cpu":
        with StereoEngine(quality="fast", device=device, precision="fp32") as engine:
            engine.track((columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1))
            results.append([engine.process(frame.left, frame.right) for frame in clip()])
    assert results[0][-1].mask.any()
    assert_agree(*results)


@pytest.mark.parametrize("frames_on", ["host", "device"])
def test_what_a_steady_frame_costs_with_masks_an_object_the_key_a_rig_and_poses(trt, cuda, frames_on):
    caller = Caller(cuda)
    frames = [replace(frame, right_mask=frame.mask, pose=np.eye(4)) for frame in clip()]
    frames = [on_device(caller, frame) for frame in frames] if frames_on == "device" else frames
    with StereoEngine(quality="fast", rig=rig(), remove_nearer_than=0.4) as engine:
        engine.track(cv2.boundingRect(clip()[0].mask.astype(np.uint8)))
        for index, frame in enumerate(frames * 3):
            cuda.calls.clear()
            cuda.copies.clear()
            enqueues = trt.enqueues
            arrays = frame.left, frame.right, frame.mask, frame.right_mask
            result = engine.process(*arrays, pose=frame.pose, cuda_stream=caller.stream)
            caller.synchronize()
            if index < 5:  # the frames are checked, the box is picked, and graphs are captured for the buffers
                continue
            assert (cuda.calls["cuGraphLaunch"], trt.enqueues) == (1, enqueues)
            assert sum(cuda.calls[wait] for wait in WAITS) == (frames_on == "host")
            others = {("device", "pinned"): 1} if frames_on == "host" else {("caller", "device"): 4}
            assert cuda.copies == {("pinned", "device"): 1, **others}
            assert cuda.calls.total() <= 20
    assert np.asarray(result.mask).any()


def test_warmup_builds_two_engines_on_three_streams_and_then_nothing_is_built_or_allocated(trt, cuda):
    with StereoEngine(quality="fast") as engine:
        trt.configs.clear()
        engine.warmup(SIZE)
        assert (len(trt.configs), len(cuda.streams)) == (2, 3)
        cuda.calls.clear()
        for frame in [*clip(), StereoFrame(clip()[0].left, clip()[0].right), *clip()]:
            result = engine.process(frame.left, frame.right, frame.mask)
        assert cuda.calls["cuGraphLaunch"] == 9 and result.mask.any()
        assert cuda.calls["cuMemAlloc"] == cuda.calls["cuMemHostAlloc"] == cuda.calls["cuGraphInstantiate"] == 0


@pytest.mark.parametrize("trt", ["tensorrt_rtx"], indirect=True)
def test_exported_engines_are_few_and_are_used_without_building(trt, tmp_path):
    bundle = export_bundle(tmp_path / "models", {})
    assert len(build_engines(bundle, SIZE, 24, bundle.folder)) == len(trt.configs) <= 8
    with StereoEngine(models=bundle.folder, quality="fast", max_disparity=24) as engine:
        trt.configs.clear()
        engine.warmup(SIZE)
    assert trt.configs == []


def test_the_papers_networks_run_on_the_gpu_one_by_one_and_take_device_frames(trt, cuda, tmp_path):
    bundle, caller = export_bundle(tmp_path / "models", {"depth": "dispnet", "inpaint": "stereo-net"}), Caller(cuda)
    assert len(build_engines(bundle, SIZE, None, bundle.folder)) >= 1
    with StereoEngine(models=bundle.folder) as engine:
        cuda.calls.clear()
        frames = [clip()[0], on_device(caller, clip()[1])]
        results = [engine.process(frame.left, frame.right, frame.mask, cuda_stream=caller.stream) for frame in frames]
    assert cuda.calls["cuGraphLaunch"] >= 2 * 4
    assert isinstance(results[0].left, np.ndarray) and hasattr(results[1].left, "__cuda_array_interface__")
    assert_agree(results, on_cpu(clip()[:2], models=bundle.folder))


@pytest.mark.parametrize("fault", ["sampling 2 px off", "a wrong fill"])
def test_the_self_check_finds(trt, fault):
    def spoil(outputs):
        views = outputs["views"]
        views[...] = np.roll(views, 2, 2) if "sampling" in fault else np.where(outputs["masks"][..., None], 255, views)

    with StereoEngine(quality="fast") as engine, pytest.raises(BackendError, match=r"self-check failed: .* of views"):
        trt.spoil = spoil
        engine.warmup(SIZE)
