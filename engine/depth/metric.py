"""Depth for a compositor: lined up with the views, and as a depth buffer."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration import Rectification
from engine.errors import InputError

Maps = NDArray[np.float32]


class RawDepth:
    """Takes both eyes' rectified depth to the raw frames. `grid` is the (2, 2, H, W) rectified x and y of those."""

    def __init__(self, rig: Rectification, grid: Maps) -> None:
        self._rig, self._grid = rig, grid

    @cached_property
    def _tables(self) -> list[tuple[Maps, Maps, Maps]]:
        """For each eye the grid, and the depth along the raw camera's axis of a point 1 m along the rectified one."""
        tables = []
        for (x, y), rotation, matrix in zip(self._grid, self._rig.rotations, self._rig.matrices, strict=True):
            across, down, ahead = (rotation.T @ np.linalg.inv(matrix))[2].tolist()
            tables.append((x, y, across * x + down * y + ahead))
        return tables

    def __call__(self, depth: Maps) -> Maps:
        """By the nearest pixel, so that none lies between two surfaces. It is NaN outside the rectified view."""
        pairs = zip(depth, self._tables, strict=True)
        return np.stack([cv2.remap(own, x, y, cv2.INTER_NEAREST, borderValue=math.nan) * z for own, (x, y, z) in pairs])


def depth_buffer(depth: Maps, near: float, far: float, reversed_z: bool) -> Maps:
    """What a perspective projection with these planes writes for points at `depth`. NaN counts as far."""
    if not 0 < near < far:
        raise InputError(f"near and far must be metres, with 0 < near < far, not {near!r} and {far!r}")
    nearness = np.fmax((1 / depth - np.float32(1 / far)) / np.float32(1 / near - 1 / far), 0).clip(max=1)
    return nearness if reversed_z else 1 - nearness
