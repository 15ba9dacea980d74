"""The two ways in which a panorama is filmed in stereo.

Both are described in epipolar angles, (along, across): the eyes see a point at the same `across`, and the left eye's
`along` exceeds the right's by the parallax.
"""

import math
from typing import Any, Protocol

import numpy as np

from engine.panorama.projection import Equirectangular, Pair

_WIDEST_PARALLEL = 200 / 360  # of all longitudes
_FARTHEST = 1.5  # radians from a view's axis; what lies beyond is put there, far outside any view
LEAST_LEVERAGE = 0.35  # 70° from the best direction


class Cameras(Protocol):
    def epipolar(self, angles: Pair) -> Pair:
        """From longitude and latitude."""

    def geographic(self, angles: Pair) -> Pair:
        """To longitude and latitude."""

    def from_plane(self, points: Pair, centre: Pair) -> Pair:
        """The angles of points in a view that faces `centre`, at a focal length of 1."""

    def to_plane(self, angles: Pair, centre: Pair) -> Pair: ...

    def nearness(self, angles: Pair, parallax: Any, eye: int) -> Any:
        """The baseline over the distance."""

    def leverage(self, angles: Pair) -> Any:
        """From 1 where the parallax tells the distance best, to 0 where it tells nothing."""


def cameras_of(projection: Equirectangular) -> Cameras:
    return Parallel() if projection.shares[0] <= _WIDEST_PARALLEL else Omnidirectional()


class Omnidirectional:
    """360°: each column was seen by a pair of eyes that had turned to face it. So rows are epipolar lines."""

    def epipolar(self, angles: Pair) -> Pair:
        return angles

    def geographic(self, angles: Pair) -> Pair:
        return angles

    def from_plane(self, points: Pair, centre: Pair) -> Pair:
        (x, y), sine, cosine = points, math.sin(centre[1]), math.cos(centre[1])
        down, ahead = y * cosine + sine, cosine - y * sine
        return centre[0] + np.arctan2(x, ahead), np.arctan2(down, np.sqrt(x * x + ahead * ahead))

    def to_plane(self, angles: Pair, centre: Pair) -> Pair:
        turn, level, down = angles[0] - centre[0], np.cos(angles[1]), np.sin(angles[1])
        ahead, sine, cosine = level * np.cos(turn), math.sin(centre[1]), math.cos(centre[1])
        depth = np.maximum(down * sine + ahead * cosine, math.cos(_FARTHEST))
        return level * np.sin(turn) / depth, (down * cosine - ahead * sine) / depth

    def nearness(self, angles: Pair, parallax: Any, eye: int) -> Any:
        return 2 * np.sin(parallax / 2) * np.cos(angles[1])

    def leverage(self, angles: Pair) -> Any:
        """Stitchers fade to one picture towards the poles."""
        return np.cos(angles[1])


class Parallel:
    """180°: two fixed cameras. Epipolar lines are the meridians of a globe whose axis is the baseline.

    A pinhole that turned sideways would lose them as its rows. So a view is the pinhole that faces ahead, slid along
    those meridians, which differs little from turning it.
    """

    def epipolar(self, angles: Pair) -> Pair:
        return _turn_globe(*angles)[::-1]

    def geographic(self, angles: Pair) -> Pair:
        return _turn_globe(*angles[::-1])

    def from_plane(self, points: Pair, centre: Pair) -> Pair:
        x, y = points
        return centre[0] + np.arctan(x / np.sqrt(1 + y * y)), centre[1] + np.arctan(y) / _spacing(centre)

    def to_plane(self, angles: Pair, centre: Pair) -> Pair:
        turns = angles[0] - centre[0], (angles[1] - centre[1]) * _spacing(centre)
        x, y = (np.tan(np.clip(turn, -_FARTHEST, _FARTHEST)) for turn in turns)
        return x * np.sqrt(1 + y * y), y

    def nearness(self, angles: Pair, parallax: Any, eye: int) -> Any:
        other_eye = angles[0] + (parallax if eye else -parallax)
        return np.sin(parallax) / np.maximum(np.cos(other_eye), math.cos(_FARTHEST))

    def leverage(self, angles: Pair) -> Any:
        return np.cos(angles[0])


def _turn_globe(longitude: Any, latitude: Any) -> Pair:
    """The same direction on a globe whose axis is level instead of upright, or the reverse."""
    level = np.cos(latitude)
    return np.arctan2(np.sin(latitude), level * np.cos(longitude)), np.arcsin(level * np.sin(longitude))


def _spacing(centre: Pair) -> float:
    """Of the meridians, which meet on the baseline."""
    return max(math.cos(centre[0]), LEAST_LEVERAGE)
