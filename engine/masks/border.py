"""What goes from the raw frames' borders, which a rectified view leaves out and `geometry="camera"` hands back.

Those are matched and masked like any frame, in a coarse view that is wide enough to hold them.
"""

import numpy as np

from calibration import Rectification
from engine.backends.runner import Ops, Tensor
from engine.depth.resizer import resize_depth, resize_frames, scaled
from engine.depth.search import Search
from engine.input.framing import as_grid, pixel_places
from engine.masks.selection import Masks, Selection, unite
from engine.masks.transfer import Transfer
from export.format.vocabulary import NEAREST_SHARE

_PIXELS = 70_000  # of the wide view, at most
_SLIVER = 0.05  # of the rectified view, on its left and right: too little of a thing for both its eyes to be matched
_WIDEST = 0.25  # of the rectified view, on each side; a fisheye's border has no end


class Border:
    """Matches with the part called `network`. The other arguments are as for `Selection`."""

    def __init__(self, rig: Rectification, network: str, key_disparity: float | None, left_only: bool) -> None:
        size, rectified = np.array(rig.size), rig.inverse_maps()
        first = np.maximum(np.nanmin(rectified, (0, 1, 2)), -_WIDEST * size)
        extent = np.minimum(np.nanmax(rectified, (0, 1, 2)), (1 + _WIDEST) * size) - first
        scale = min(np.sqrt(_PIXELS / extent.prod()), 0.5)
        wide = np.ceil(scale * extent).astype(int) + 1
        self._shape, limit = (int(wide[1]), int(wide[0])), int(size.max())
        self._half = scaled(rectified.shape[1:3], 0.5)  # which is sampled, so that the wide view does not alias
        places = first + pixel_places(*wide).astype(np.float64) / scale
        raw = np.stack([rig.to_raw(eye, places) for eye in (0, 1)])
        self._grids = {
            "frames": as_grid(raw / 2 - 0.25, limit),
            "masks": as_grid(raw, limit),
            "tracked": as_grid(np.stack([places.clip(0, size - 1)] * 2), limit),
            "raw": as_grid(scale * (rectified - first), limit),
            "rectified": as_grid(np.stack([scale * (pixel_places(*size) - first)] * 2), limit),
        }
        inset = np.array([_SLIVER * size[0], 0])
        self._view = (scale * np.r_[(inset - first)[::-1], (size - inset - first)[::-1]]).astype(np.float32)
        nearest = NEAREST_SHARE * scale * size[0]
        self._search = Search(self._shape, 0, nearest)
        key = None if key_disparity is None else scale * key_disparity
        self._selection = Selection(Transfer(self._shape, 0, nearest), key, left_only, "keyed_border")
        self._network = network

    def extend(self, ops: Ops, masks: Masks, raw_frames: Tensor, drawn: Tensor, tracked: Tensor | None) -> Masks:
        """`masks`, with what either eye sees in its border of the key's, the caller's `drawn` masks or the `tracked`.

        A followed object that meets the side of the rectified view is taken to go on to that of the raw frame.
        """
        half, grid = resize_frames(ops, raw_frames, self._half), ops.constant(self._grids["frames"])
        frames = ops.run("warp", images=half, grid=grid)["warped"]
        depth = resize_depth(ops, self._search.run(ops, self._network, frames), self._shape)
        tracked = None if tracked is None else self._warp(ops, tracked, "tracked")
        wide = self._selection.select(ops, frames, depth, self._warp(ops, drawn, "masks"), tracked).painted
        found = ops.run("beyond_view", masks=wide, disparity=depth.disparity, view=ops.constant(self._view))
        if not ops.is_needed(found["any"]):
            return masks
        inside, border = (self._warp(ops, found["beyond"], grid) for grid in ("rectified", "raw"))
        return Masks(unite(ops, masks.objects, inside), unite(ops, masks.painted, inside), border)

    def _warp(self, ops: Ops, masks: Tensor, grid: str) -> Tensor:
        return ops.run("warp_masks", masks=masks, grid=ops.constant(self._grids[grid]))["warped"]
