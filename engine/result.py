"""What comes out of the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from calibration import Rectification
from engine.depth.metric import RawDepth, depth_buffer
from engine.errors import InputError
from engine.frame import Array
from engine.input.input_masks import InputMasks
from engine.masks.objects.things import FollowedObject
from export.format.vocabulary import CELL, Origin

Fields: TypeAlias = dict[str, Any]
"""Some of a `StereoResult`'s, by name."""


@dataclass(frozen=True, eq=False)
class StereoResult:
    """One frame's outputs: NumPy arrays for host frames, device arrays for device frames. They last while held."""

    left: Array
    """The left view with the masked objects removed, in the input's pixel format."""
    right: Array
    disparity: Array
    """(H, W) float32 px, of the scene as shown, so behind a removed object."""
    right_disparity: Array
    observed_disparity: Array
    """The left eye's, with the object still there."""
    confidence: Array
    """(H, W) float32 from 0 to 1: the chance that `observed_disparity` is within 2 px."""
    mask: Array
    """(H, W) bool: what was removed."""
    right_mask: Array
    index: int
    timestamp: float | None
    latency_ms: float
    """From the engine taking the frame until this result was ready, or was enqueued if it is on the device."""
    dropped: int = 0
    """How many frames a live stream has skipped so far."""
    rectification: Rectification | None = field(default=None, repr=False)
    """The rectified intrinsics, with a rig."""
    shadow_mask: Array | None = None
    """(H, W) bool: what was relit, outside `mask`. None unless the engine removes `shadows`."""
    right_shadow_mask: Array | None = None
    _origins: Array = field(default=(), repr=False)  # each cell's, in the rectified views
    _is_rectified: bool = field(default=True, repr=False)
    _raw_depth: RawDepth | None = field(default=None, repr=False)
    _input_masks: InputMasks = field(default_factory=InputMasks, repr=False)
    _followed: Array = field(default=True, repr=False)
    _objects: Callable[[], dict[int, FollowedObject]] = field(default=dict, repr=False)
    _tracked: int | None = field(default=None, repr=False)  # the number of `track`'s object

    @property
    def objects(self) -> dict[int, FollowedObject]:
        """Those that are followed, by their numbers. With device frames, asking waits for the device."""
        return self._objects()

    @property
    def tracking(self) -> str | None:
        """`track`'s object is "tracking", "hidden" or, for good, "lost". None if there is none."""
        return self.objects[self._tracked].state if self._tracked in self.objects else None

    @property
    def camera_followed(self) -> bool:
        """False at a cut, and wherever else the camera's motion since the last frame could not be found."""
        return bool(np.asarray(self._followed).all())

    @property
    def swapped(self) -> bool:
        """Whether `left` is the frame that was passed second, as the rig or the check on the frames has found."""
        return self._input_masks.swapped

    @cached_property
    def depth(self) -> NDArray[np.float32] | None:
        """`disparity` in metres, on the host; None without a rig."""
        return self.rectification.depth(self.disparity) if self.rectification else None

    def view_depth(self) -> NDArray[np.float32]:
        """(2, H, W), on the host: for each pixel of `left` and `right`, the metres along that view's own axis."""
        if self.rectification is None:
            raise InputError("depth in metres needs a rig")
        depth = self.rectification.depth(np.stack([self.disparity, self.right_disparity]))
        return self._raw_depth(depth) if self._raw_depth else depth

    def depth_buffer(self, near: float, far: float, *, reversed_z: bool = False) -> NDArray[np.float32]:
        """`view_depth` from 0 at `near` metres to 1 at `far`, which may be infinite; or with `reversed_z`, 1 to 0."""
        return depth_buffer(self.view_depth(), near, far, reversed_z)

    def input_masks(self) -> NDArray[np.bool_]:
        """(2, H, W), on the host: both masks on the frames as they were passed, and in their order."""
        return self._input_masks(np.stack([self.mask, self.right_mask]))

    def origins(self) -> NDArray[np.uint8]:
        """(2, H, W), on the host: for each eye's pixels an `Origin`, to the nearest 4 px."""
        if not self._is_rectified:
            raise InputError('origins() are known for the rectified views; use geometry="rectified"')
        masks = np.stack([self.mask, self.right_mask])
        pixels = np.asarray(self._origins).repeat(CELL, 1).repeat(CELL, 2)[:, : masks.shape[1], : masks.shape[2]]
        return np.where(pixels == Origin.CAMERA, np.uint8(Origin.INVENTED), pixels) * masks

    def origin_areas(self) -> dict[Origin, int]:
        """How many px of both eyes' holes came from each `Origin` but the camera, counted in cells of 4x4 px."""
        cells = np.bincount(np.asarray(self._origins, np.uint8).ravel(), minlength=len(Origin))
        areas = {origin: CELL**2 * int(cells[origin]) for origin in Origin}
        del areas[Origin.CAMERA]
        if not any(areas.values()):  # there is no hole, or a paper's network has painted all of it
            areas[Origin.INVENTED] = sum(int(np.count_nonzero(mask)) for mask in (self.mask, self.right_mask))
        return areas

    def points(self) -> NDArray[np.float32]:
        """(H, W, 3) metres in the rectified left camera's frame, on the host."""
        if self.rectification is None:
            raise InputError("points() needs metres; give the engine a rig")
        return self.rectification.points(self.disparity)


def fields_of(outputs: Mapping[str, Array]) -> Fields:
    """Those that a step's outputs give."""
    views, disparity, masks = outputs["views"], outputs["disparity"], outputs["masks"]
    left_disparity, relit = disparity[0], outputs.get("shadow_masks", (None, None))
    return {
        "left": views[0],
        "right": views[1],
        "disparity": left_disparity,
        "right_disparity": disparity[1],
        "observed_disparity": outputs.get("observed_disparity", left_disparity),
        "confidence": outputs["confidence"],
        "mask": masks[0],
        "right_mask": masks[1],
        "shadow_mask": relit[0],
        "right_shadow_mask": relit[1],
        "_followed": outputs["followed"],
    }
