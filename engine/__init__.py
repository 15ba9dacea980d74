"""Streaming stereo depth and object removal."""

from engine.engine import StereoEngine
from engine.errors import BackendError, InputError, StereoFillError
from engine.frame import StereoFrame
from engine.masks.objects.things import FollowedObject
from engine.result import StereoResult
from export.format.vocabulary import Origin

__all__ = [
    "BackendError",
    "FollowedObject",
    "InputError",
    "Origin",
    "StereoEngine",
    "StereoFillError",
    "StereoFrame",
    "StereoResult",
]
