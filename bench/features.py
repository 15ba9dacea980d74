"""What each of the engine's features costs, on one clip and beside plain removal."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import cv2
import numpy as np

from bench.contenders import Contender
from bench.metrics import Image
from bench.report import Row
from bench.workloads import OBJECT_DISPARITY, Workload, pinhole_rig
from engine import StereoEngine, StereoFrame, StereoResult

_BARREL = -0.01  # enough to need resampling, and little enough that the generated frames still match


class Feature(NamedTuple):
    options: Mapping[str, Any] = {}
    given: Callable[[StereoFrame], StereoFrame] = lambda frame: frame
    tracked: bool = False
    read: Callable[[StereoResult], object] = lambda _: None


def _unmasked(frame: StereoFrame) -> StereoFrame:
    return StereoFrame(frame.left, frame.right)


def _converted(convert: Callable[[Image], Image]) -> Callable[[StereoFrame], StereoFrame]:
    return lambda frame: replace(frame, left=convert(frame.left), right=convert(frame.right))


def _nv12(view: Image) -> Image:
    luma, chroma = np.split(cv2.cvtColor(view, cv2.COLOR_BGR2YUV_I420), [len(view)])
    return np.vstack([luma, chroma.reshape(2, -1).T.reshape(chroma.shape)])


def _features(size: tuple[int, int]) -> dict[str, Feature]:
    rig, raw = pinhole_rig(size), pinhole_rig(size, _BARREL)
    before_object = rig.rectification(size).depth(np.float32(0.9 * OBJECT_DISPARITY * size[0]))
    features = {
        "depth alone": Feature(given=_unmasked),
        "both masks": Feature(),
        "left mask alone": Feature(given=lambda frame: replace(frame, right_mask=None)),
        "tracked box": Feature(given=_unmasked, tracked=True),
        "distance key": Feature({"rig": rig, "remove_nearer_than": float(before_object)}, _unmasked),
        "rectification": Feature({"rig": raw}),
        "camera geometry": Feature({"rig": raw, "geometry": "camera"}),
        "BGRA": Feature({"pixel_format": "bgra"}, _converted(lambda view: cv2.cvtColor(view, cv2.COLOR_BGR2BGRA))),
        "grey": Feature({}, _converted(lambda view: cv2.cvtColor(view, cv2.COLOR_BGR2GRAY))),
        "points()": Feature({"rig": rig}, read=StereoResult.points),
    }
    if size[0] % 2 == size[1] % 2 == 0:
        features["NV12"] = Feature({"pixel_format": "nv12"}, _converted(_nv12))
    return features


def _latencies(engine: StereoEngine, feature: Feature, clip: list[StereoFrame]) -> Iterator[float]:
    engine.reset()
    if feature.tracked:
        engine.track(cv2.boundingRect(np.asarray(clip[0].mask, np.uint8)))
    for frame in map(feature.given, clip):
        start = perf_counter()
        feature.read(engine.process(frame.left, frame.right, frame.mask, frame.right_mask))
        yield 1e3 * (perf_counter() - start)


def time_features(contender: Contender, workload: Workload) -> Row:
    """The median ms of each, over the workload's clips, after one pass that builds everything."""
    height, width = workload.clips[0][0].left.shape[:2]
    figures = {}
    for name, feature in _features((width, height)).items():
        options = {"max_disparity": workload.max_disparity, "check_frames": False, **feature.options}
        with closing(contender.open(**options)) as engine:
            assert isinstance(engine, StereoEngine)
            list(_latencies(engine, feature, workload.clips[0]))
            figures[f"{name}, p50 ms"] = median(
                ms for clip in workload.clips for ms in _latencies(engine, feature, clip)
            )
    return Row(f"{workload.name}: features", contender.name, figures)
