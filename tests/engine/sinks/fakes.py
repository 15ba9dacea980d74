"""An engine with no networks, whose results are easy to predict."""

from dataclasses import make_dataclass

import numpy as np

from engine import Origin
from engine.sinks import Recorder


def result_for(frame, index=0, metric=False):
    """Masked pixels turn white, and the disparity is the frame's index plus a ramp along x."""
    height, width = frame.left.shape[:2]
    left = frame.left if frame.mask is None else np.where(frame.mask[..., None], np.uint8(255), frame.left)
    disparity = np.tile(np.arange(1, width + 1, dtype=np.float32) / 4 + index, (height, 1))
    depth = 10 / disparity if metric else None
    return _result(
        left=left,
        right=frame.right,
        disparity=disparity,
        observed_disparity=disparity,
        confidence=np.tile(np.linspace(1, 0, height, dtype=np.float32)[:, None], width),
        depth=depth,
        rectification=None,
        points=lambda: np.dstack([depth * 0, depth * 0 + 1, depth]),
        mask=np.zeros((height, width), bool) if frame.mask is None else frame.mask,
        right_mask=np.zeros((height, width), bool),
        origin_areas=lambda: {Origin.EARLIER_FRAME: 0, Origin.OTHER_EYE: 0, Origin.INVENTED: np.sum(frame.mask) or 0},
        camera_followed=True,
        objects={},
        swapped=False,
        index=index,
        timestamp=frame.timestamp,
        latency_ms=10.0 * (index + 1),
        dropped=0,
    )


def _result(**fields):
    return make_dataclass("Result", fields, eq=False)(**fields)


class FakeEngine:
    def __init__(self, **settings):
        self.settings = settings

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        pass

    def warmup(self, size):
        pass

    def stream(self, frames, live=False, offline=False):
        return (result_for(frame, index, self.settings["rig"] is not None) for index, frame in enumerate(frames))


def record(source, output, metric=False):
    recorder = Recorder()
    with recorder.recording([output]):
        for index, frame in enumerate(source.frames):
            recorder.write(result_for(frame, index, metric), frame)
