"""From views of a board to a rig: choose the lens model, drop bad views, and refuse a fit that cannot be trusted."""

from dataclasses import dataclass

import numpy as np

from calibration.errors import CalibrationError
from calibration.fitting.adjustment import focal_uncertainty
from calibration.fitting.outliers import adjust_robustly, drop_bad_views, drop_stray_corners
from calibration.fitting.start import first_estimate
from calibration.fitting.views import Views
from calibration.lens import Model
from calibration.rig import Rig

LENS_CHOICES: dict[str, tuple[Model, int]] = {
    "pinhole": ("pinhole", 5),
    "rational": ("pinhole", 8),
    "fisheye": ("fisheye", 4),
}
"""Each choice of lens, as a model and its number of distortion coefficients."""

_FEWEST_VIEWS = 3
_FISHEYE_GAIN = 0.9  # the fisheye model is chosen when its error is below this share of the pinhole's
_WORST_RMS = 1 / 500  # of the picture's longer side
_WORST_FOCAL_UNCERTAINTY = 0.03


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted rig, and how well it fits. Errors are root mean squares in pixels, over the views that were kept."""

    rig: Rig
    lens: str
    views: Views
    """The views that were kept."""
    dropped: dict[int, float]
    """The error of each view that was not, by the number of its pair of pictures."""
    stray_corners: int
    """How many single corners were left out of the views that were kept."""
    rms: float
    """Between the corners as seen and as projected, in both cameras."""
    row_error: float
    """Between a corner's rows in the two rectified frames."""
    focal_uncertainty: float
    """One standard deviation, as a share of the focal length, and so of every depth."""


def fit_rig(views: Views, lens: str = "auto") -> Fit:
    """Fit both cameras and the pose between them. `lens` is one of `LENS_CHOICES`, or "auto" for pinhole or fisheye."""
    _require_enough(views)
    if np.array_equal(views.corners[:, 0], views.corners[:, 1], equal_nan=True):
        raise CalibrationError("the left and right pictures are the same: give each camera's own")
    names = ("pinhole", "fisheye") if lens == "auto" else (lens,)
    candidates = {name: adjust_robustly(first_estimate(views, *LENS_CHOICES[name]), views) for name in names}
    if lens == "auto":
        pinhole, fisheye = (np.median(estimate.errors(views)) for estimate in candidates.values())
        lens = "fisheye" if fisheye < _FISHEYE_GAIN * pinhole else "pinhole"

    estimate, kept, dropped = drop_bad_views(candidates[lens], drop_stray_corners(candidates[lens], views))
    _require_enough(kept)

    rms, uncertainty = estimate.rms(kept), focal_uncertainty(estimate, kept)
    if not rms < _WORST_RMS * max(views.size):
        raise CalibrationError(
            f"no rig fits these pictures (error {rms:.1f} px): check that left and right are paired in order and "
            "taken at the same instant, that the board is flat, and that its size is counted right"
        )
    if not uncertainty < _WORST_FOCAL_UNCERTAINTY:
        raise CalibrationError(
            "the views are too much alike to fix the focal length: come nearer, and tilt the board another way in each"
        )
    rig = Rig.from_pairs([estimate.pair(views.size)], "m")
    stray = np.isnan(kept.corners).sum() - np.isnan(views.only(np.isin(views.numbers, kept.numbers)).corners).sum()
    return Fit(rig, lens, kept, dropped, int(stray) // 2, rms, _row_error(rig, kept), uncertainty)


def _row_error(rig: Rig, views: Views) -> float:
    rectification = rig.rectification(views.size)
    corners = views.corners.swapaxes(0, 1)[:: -1 if rig.swapped else 1]
    corners = corners[:, np.isfinite(corners).all(axis=(0, -1))]
    left, right = (rectification.to_rectified(eye, pixels) for eye, pixels in enumerate(corners))
    in_view = ((left >= 0) & (left < views.size)).all(axis=-1)
    return float(np.sqrt(np.mean((left - right)[in_view, 1] ** 2)))


def _require_enough(views: Views) -> None:
    if len(views) < _FEWEST_VIEWS:
        raise CalibrationError(
            f"the {views.searched} pairs of pictures give only {len(views)} good and different views of the board: "
            "take 10 or more, with the board in another place and at another tilt in each"
        )
