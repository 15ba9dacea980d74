"""How the camera moved between two frames.

A rigid motion is a 4x4 projective map of (x, y, disparity, 1), so it can be fitted with no calibration.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration import Rectification

Matrix = NDArray[np.float64]

_POINTS = 14, 10  # across and down
_WINDOW = 11, 11
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.01
_ENOUGH_POINTS = 8
_MAX_PATCH_ERROR = 14  # grey levels; above it the tracker has landed on something else
_SCALES_PX = 8.0, 3.0, 1.0, 0.4, 0.2, 0.2  # errors beyond these count less and less, round by round
_INLIER_PX = 1.0
_MIN_INLIER_SHARE = 0.25  # of the points that have texture; fewer is a cut
_DAMPING, _STIFFNESS = 1e-5, 10
_DISPARITY_WEIGHT = 4  # beside x and y, whose range is that much wider
_NEAREST = 1e-3  # of a point's distance now, for one that was behind the camera
_SAME_GREY = 3  # mean difference under which two featureless frames count as one view


class Glimpse(NamedTuple):
    """The left eye, small."""

    grey: NDArray[np.uint8]
    disparity: NDArray[np.float32]  # in the pixels of `grey`, though this and `free` may be of any size
    free: NDArray[np.bool_]  # where no mask is near


class Motion(NamedTuple):
    backward: Matrix  # from this frame's pixels to the previous frame's
    gain: float  # this frame's exposure over the previous frame's
    error: float = 0.0  # px by which it misses even the points that it suits best


_STILL = Motion(np.eye(4), 1.0)


def _lookup(image: NDArray[Any], points: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """`image`, which covers a frame of `shape`, at these (x, y) of that frame."""
    cells = ((points[:, ::-1] + 0.5) * np.divide(image.shape, shape)).astype(int).clip(0, np.subtract(image.shape, 1))
    return image[cells[:, 0], cells[:, 1]]


def _rigidity() -> Matrix:
    """A penalty on the changes that no turn of a camera makes to the far distance: zoom and shear.

    Without it, noise in the disparities passes for those when the camera moves forward.
    """
    terms = np.zeros((3, 11))
    terms[0, 0] = terms[1, 5] = terms[2, 1] = terms[2, 4] = _STIFFNESS
    return terms.T @ terms + _DAMPING * np.eye(11)


_PRIOR = _rigidity()


def _fit(source: Matrix, target: Matrix, shape: tuple[int, ...]) -> tuple[Matrix, Matrix]:
    """The map that takes most of (N, 3) `source` to (N, 2) `target`, and by how many px it misses each.

    It is solved as a small change to the identity, so that what the points leave open, as on a plane, stays put.
    """
    scale = max(shape) / 2
    to_unit = np.array(
        [[1, 0, 0, -shape[1] / 2], [0, 1, 0, -shape[0] / 2], [0, 0, _DISPARITY_WEIGHT, 0], [0, 0, 0, scale]]
    )
    to_unit = to_unit / scale
    points = np.c_[source, np.ones(len(source))] @ to_unit.T
    flow = (target - source[:, :2]) / scale
    design = np.zeros((len(points), 2, 11))
    design[:, 0, :4] = design[:, 1, 4:8] = points
    design[:, :, 8:] = -(points[:, :2] + flow)[:, :, None] * points[:, None, :3]
    error = scale * np.linalg.norm(flow - np.median(flow, axis=0), axis=1)
    for tolerance in _SCALES_PX:
        weighted = (design / (1 + (error[:, None, None] / tolerance) ** 2)).reshape(-1, 11).T
        change = np.linalg.solve(weighted @ design.reshape(-1, 11) + _PRIOR, weighted @ flow.ravel())
        error = scale * np.linalg.norm(design @ change - flow, axis=1)
    motion = np.eye(4) + np.array([change[:4], change[4:8], np.zeros(4), [*change[8:], 0]])
    return np.linalg.solve(to_unit, motion @ to_unit), error


def _landmarks(glimpse: Glimpse) -> NDArray[np.float32]:
    """(N, 3): the x, y and disparity of points all over the view, but away from the masks."""
    shape = glimpse.grey.shape
    across, down = ((np.arange(count) + 0.5) / count * size for count, size in zip(_POINTS, shape[::-1], strict=True))
    points = np.stack(np.meshgrid(across, down), -1).reshape(-1, 2).astype(np.float32).round()
    return np.c_[points, _lookup(glimpse.disparity, points, shape)][_lookup(glimpse.free, points, shape)]


def track(now: Glimpse, before: Glimpse) -> Motion | None:
    """The motion, in the glimpses' pixels, or None if the two show different scenes."""
    shape, landmarks = now.grey.shape, _landmarks(now)
    if len(landmarks) < _ENOUGH_POINTS:  # the masks hide the view, so all that is known of it is in the plate
        return _STILL
    points = landmarks[:, :2].copy()
    found, status, error = cv2.calcOpticalFlowPyrLK(
        now.grey, before.grey, points, points.copy(), winSize=_WINDOW, criteria=_STOP
    )
    textured = np.asarray(status).ravel() > 0
    kept = textured & (error.ravel() < _MAX_PATCH_ERROR) & _lookup(before.free, found, shape)
    if kept.sum() < _ENOUGH_POINTS:
        return _STILL if cv2.absdiff(now.grey, before.grey).mean() < _SAME_GREY else None
    points, found = points[kept], np.asarray(found[kept], np.float32)
    backward, misses = _fit(landmarks[kept], found.astype(float), shape)
    inliers = misses < _INLIER_PX
    if inliers.sum() < max(_ENOUGH_POINTS, _MIN_INLIER_SHARE * textured.sum()):
        return None
    gain = _brightness(now.grey, points[inliers]).mean() / _brightness(before.grey, found[inliers]).mean()
    return Motion(backward, float(gain), float(np.quantile(misses, _MIN_INLIER_SHARE)))


def exposure_gain(now: Glimpse, before: Glimpse, backward: Matrix) -> float:
    """`Motion.gain`, where the motion is known. Points that change unlike the rest have moved or been hidden."""
    shape, landmarks = now.grey.shape, _landmarks(now)
    projected = landmarks @ backward[:, :3].T + backward[:, 3]
    found = (projected[:, :2] / projected[:, 3:].clip(_NEAREST)).astype(np.float32)
    kept = ((found >= 0) & (found < shape[::-1])).all(1) & _lookup(before.free, found, shape)
    if kept.sum() < _ENOUGH_POINTS:
        return 1.0
    here, there = _brightness(now.grey, landmarks[kept]), _brightness(before.grey, found[kept])
    alike = np.abs(here - there * np.median(here / there)) < _SAME_GREY
    return float(here[alike].mean() / there[alike].mean()) if alike.mean() >= _MIN_INLIER_SHARE else 1.0


def _brightness(grey: NDArray[np.uint8], points: NDArray[Any]) -> NDArray[Any]:
    """Around each point, and never zero."""
    smooth = cv2.boxFilter(grey, cv2.CV_32F, _WINDOW)
    return 1 + cv2.remap(smooth, points[None, :, 0], points[None, :, 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def from_poses(now: Matrix, before: Matrix, rig: Rectification) -> Matrix:
    """The backward map, in frame pixels, from two camera-to-world poses of the raw left camera."""
    to_pixels, rectify = np.zeros((4, 4)), np.eye(4)
    to_pixels[[0, 1, 3], :3] = rig.matrices[0]
    to_pixels[2, 2:] = rig.disparity_at(np.inf), rig.focal * rig.baseline
    rectify[:3, :3] = rig.rotations[0]
    project = to_pixels @ rectify
    return project @ np.linalg.inv(before) @ now @ np.linalg.inv(project)
