"""What `--out` and `--mask-out` write, chosen by suffix."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.result import StereoResult
from engine.sinks.bag import BagWriter
from engine.sinks.deep import DeepViews
from engine.sinks.depth import SureDepth
from engine.sinks.formats import encode_picture
from engine.sinks.outputs import Output, choose_suffix, files_output, plain_video_output
from engine.sinks.photos import MPO, PICTURE_SUFFIXES, VR180, encode_mpo, encode_photo, encode_vr180
from engine.sinks.targets import FileTarget
from engine.sinks.video import MP4_SUFFIXES, VIDEO_SUFFIXES, VideoWriter
from engine.sinks.views import PLAIN, View
from engine.sources import StereoSource
from engine.sources.bags import BAG_SUFFIXES, is_bag_name, require_rosbags
from engine.sources.frames import SourceFrame
from engine.sources.layout import Image, Layout

log = logging.getLogger("stereofill")


def views_output(path: Path, source: StereoSource, view: View = PLAIN, min_confidence: float = 0) -> Output:
    """`min_confidence` is for a bag's depth."""
    suffix = choose_suffix(path, (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES, MPO, VR180, *BAG_SUFFIXES))
    if (suffix in (MPO, VR180) and not view.is_stereo) or (is_bag_name(path) and view is not PLAIN):
        raise InputError(f"{path}: {suffix} holds the two eyes, and so not {view.description}")
    sphere = source.tags.sphere
    if sphere and view.is_stereo and not (suffix == VR180 or (suffix in MP4_SUFFIXES and sphere.boxes)):
        log.warning("%s cannot say that it is in %s projection, so a player has to be told", path, sphere.name)
    if is_bag_name(path):
        require_rosbags(path)
        open_writer = partial(BagWriter, depth=SureDepth(min_confidence).values)
        return Output(FileTarget(path), "both eyes, depth and confidence", lambda *both: both, open_writer)
    return _apart(path, suffix, source, view) if suffix in (MPO, VR180) else _packed(path, suffix, source, view)


def _packed(path: Path, suffix: str, source: StereoSource, view: View) -> Output:
    """Both eyes are packed like the input, and the left comes first, except in a JPS. Other views go side by side."""
    layout = Layout(right_first=True) if suffix == ".jps" else replace(source.layout, right_first=False)
    content = f"{view.description}, {layout}" if view.is_stereo else view.description
    tags = source.tags if view is PLAIN else replace(source.tags, deep=None)
    tags = tags if view.is_stereo else replace(tags, stereo=False, sphere=None)
    deep_views = DeepViews(tags.colour)

    def draw(result: StereoResult) -> Image:
        pictures = view.pictures(result)
        return layout.pack(*pictures) if view.is_stereo else np.hstack(pictures)

    def render(result: StereoResult, frame: SourceFrame) -> Image:
        return layout.pack(*deep_views(result, frame)) if tags.deep else draw(result)

    if suffix in VIDEO_SUFFIXES:
        return Output(FileTarget(path), content, render, partial(VideoWriter, tags=tags, layout=layout))
    return files_output(path, source, content, lambda result: encode_photo(draw(result), suffix, tags.profile))


def _apart(path: Path, suffix: str, source: StereoSource, view: View) -> Output:
    """A photograph that stores each eye as a picture of its own."""
    profile, sphere = source.tags.profile, source.tags.sphere
    if suffix == VR180 and not (sphere and sphere.projection):
        raise InputError(f"{path}: a VR180 photograph is equirectangular; if the input is, say so with --projection")

    def encode(result: StereoResult) -> bytes:
        left, right = view.pictures(result)
        return (
            encode_vr180(left, right, profile, sphere)
            if suffix == VR180 and sphere
            else encode_mpo(left, right, profile)
        )

    return files_output(path, source, view.description, encode, suffix)


def masks_output(path: Path, source: StereoSource) -> Output:
    """Without loss, and packed like the input but at full size."""
    suffix, layout = choose_suffix(path, (".png", ".mkv")), replace(source.layout, half=False)
    content = f"both eyes' masks, {layout}"

    def draw(result: StereoResult) -> Image:
        return layout.pack(*result.input_masks() * np.uint8(255))

    if suffix == ".mkv":
        return plain_video_output(path, source, content, lambda result: np.dstack([draw(result)] * 3))
    return files_output(path, source, content, lambda result: encode_picture(draw(result), suffix))
