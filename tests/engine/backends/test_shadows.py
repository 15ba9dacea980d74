"""Relighting as one graph: on the stand-ins, and in the standalone file."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from engine import StereoEngine
from tests.engine.backends.agreement import SIZE, assert_agree, clip, on_cpu
from tests.export.test_standalone import COMPARED, STALLING, export, play


@pytest.fixture(scope="module")
def frames():
    """The demo's first frame without a mask, and then with a shadow beside the object."""
    first, *later = clip()

    def shaded(view, mask):
        return np.where((np.roll(mask, (8, 12), (0, 1)) & ~mask)[..., None], view // 2, view)

    masks = [result.right_mask for result in on_cpu(later, quality="fast")]
    pairs = zip(later, masks, strict=True)
    return [replace(first, mask=None)] + [
        replace(frame, left=shaded(frame.left, frame.mask), right=shaded(frame.right, mask)) for frame, mask in pairs
    ]


def assert_relit_alike(results, expected):
    assert expected[-1].shadow_mask.mean() > 0.005
    for result, reference in zip(results, expected, strict=True):
        assert np.mean(np.asarray(result.shadow_mask) == reference.shadow_mask) > 0.99


def test_a_frame_is_one_launch_and_agrees_with_the_cpu(trt, cuda, frames):
    with StereoEngine(quality="fast", precision="fp32", shadows=True) as engine:
        results = list(engine.stream(frames[:-1]))
        cuda.calls.clear()
        results += engine.stream(frames[-1:])
        assert cuda.calls["cuGraphLaunch"] == 1
    expected = on_cpu(frames, quality="fast", shadows=True)
    assert_agree(results, expected)
    assert_relit_alike(results, expected)


def test_the_standalone_file_agrees_with_the_engine(tmp_path, frames):
    model = export(tmp_path / "model.onnx", "--shadows")
    assert not STALLING & {node.op_type for node in onnx.load(model).graph.node}
    results = list(play(model, frames[1:]))
    expected = on_cpu(frames[1:], quality="fast", shadows=True, check_frames=False)
    assert results[-1].shadow_mask.shape == SIZE[::-1]
    assert_agree(results, expected, COMPARED)
    assert_relit_alike(results, expected)
