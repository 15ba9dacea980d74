"""What `--depth-out` and `--confidence-out` write, chosen by suffix."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.result import StereoResult
from engine.sinks.depth import ColourScale, FixedPoint, SureDepth, coloured_points, shown_confidence
from engine.sinks.formats import encode_pfm, encode_picture, encode_ply
from engine.sinks.outputs import Output, choose_suffix, files_output, plain_video_output
from engine.sinks.targets import FileTarget
from engine.sinks.video import VIDEO_SUFFIXES
from engine.sinks.writers import NpyWriter
from engine.sources import StereoSource
from engine.sources.layout import Image

CLOUD_CONFIDENCE = 0.9
_MAP_SUFFIXES = ".npy", ".pfm", ".png"


def depth_output(path: Path, source: StereoSource, metric: bool, min_confidence: float | None = None) -> Output:
    """The left eye's depth if `metric`, and otherwise its disparity. By default only a cloud drops unsure points."""
    suffix = choose_suffix(path, (*_MAP_SUFFIXES, ".ply", ".jpg", ".jpeg", *VIDEO_SUFFIXES))
    sure = SureDepth(CLOUD_CONFIDENCE * (suffix == ".ply") if min_confidence is None else min_confidence)
    where = f", where the confidence is {sure.threshold:g} or more" if sure.threshold else ""
    if suffix in _MAP_SUFFIXES:
        quantity, unit, scale = ("depth", "metres", 1000) if metric else ("disparity", "pixels", 256)
        content = f"{quantity} in {unit}{f' times {scale}' * (suffix == '.png')}{where}"
        return _map_output(path, suffix, source, content, sure.values, FixedPoint(scale, unit))
    if suffix == ".ply":
        if not metric:
            raise InputError(f"{path}: a point cloud needs the rig: add --calibration")

        def cloud(result: StereoResult) -> bytes:
            return encode_ply(coloured_points(sure.blank(result.points(), result, np.nan), result.left))

        return files_output(path, source, f"points in metres{where}", cloud)

    colours, content = ColourScale(), f"disparity in pixels as colours, from blue (far) to red (near){where}"

    def paint(result: StereoResult) -> Image:
        return sure.blank(colours(result.disparity, result.left), result, 0)

    if suffix in VIDEO_SUFFIXES:
        return plain_video_output(path, source, content, paint)
    return files_output(path, source, content, lambda result: encode_picture(paint(result), suffix))


def confidence_output(path: Path, source: StereoSource) -> Output:
    suffix = choose_suffix(path, _MAP_SUFFIXES)
    content = f"confidence from 0 to {255 if suffix == '.png' else 1}"
    return _map_output(path, suffix, source, content, shown_confidence, lambda share: np.rint(255 * share).astype("u1"))


def _map_output(
    path: Path,
    suffix: str,
    source: StereoSource,
    content: str,
    values: Callable[[StereoResult], Image],
    to_integers: Callable[[Image], Image],
) -> Output:
    if suffix == ".npy":
        return Output(FileTarget(path), content, lambda result, _: values(result), NpyWriter)
    if suffix == ".pfm":
        return files_output(path, source, content, lambda result: encode_pfm(values(result)))
    return files_output(path, source, content, lambda result: encode_picture(to_integers(values(result)), suffix))
