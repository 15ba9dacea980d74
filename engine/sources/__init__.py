"""Stereo frames from files and cameras."""

from engine.sources.cameras import open_cameras
from engine.sources.devices import CameraMode
from engine.sources.files import read_images
from engine.sources.layout import LAYOUTS, Layout
from engine.sources.masks import Masks
from engine.sources.stereo import StereoSource, open_files
from engine.sources.stretch import Moment, Stretch

__all__ = [
    "LAYOUTS",
    "CameraMode",
    "Layout",
    "Masks",
    "Moment",
    "StereoSource",
    "Stretch",
    "open_cameras",
    "open_files",
    "read_images",
]
