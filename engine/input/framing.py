"""Between the caller's frames, in their pixel format and geometry, and the rectified colour frames of the parts."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration import Rectification
from engine.backends.runner import Ops, Tensor, Window
from engine.frame import Box
from engine.input.alignment import Alignment, Rows
from engine.input.checks import Layout
from engine.input.input_masks import InputMasks
from engine.masks.selection import Masks, unite


class Source(NamedTuple):
    """A frame pair as it came in, and in three colours."""

    packed: Tensor
    colour: Tensor


def pixel_places(width: int, height: int) -> NDArray[np.float32]:
    """(H, W, 2): each pixel's x and y."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)


def as_grid(places: NDArray[np.floating], limit: int) -> NDArray[np.float32]:
    """Both eyes' (2, H, W, 2) `places` to sample, in images no larger than `limit`, as the `warp` parts take them."""
    return np.nan_to_num(places).clip(-1, limit).transpose(0, 3, 1, 2).astype(np.float32, order="C")


def _grid(layout: Layout, rig: Rectification | None, rows: Rows | None, inverse: bool) -> NDArray[np.float32]:
    """(2, 2, H, W): each eye's x and y in the raw frame for each rectified pixel, or the reverse."""
    pixels = pixel_places(layout.width, layout.height)
    maps = (rig.inverse_maps() if inverse else rig.maps()) if rig else np.stack([pixels, pixels])
    if rows:
        a, b, c = rows
        if inverse:
            maps[1, ..., 1] = (maps[1, ..., 1] - a * maps[1, ..., 0] - c) / b
        else:
            pixels[..., 1] = a * pixels[..., 0] + b * pixels[..., 1] + c
            maps[1] = rig.to_raw(1, pixels.astype(np.float64)) if rig else pixels
    return as_grid(maps, max(layout[:2]))


class Framing:
    """Its sampling grids are part of the state, which the host writes, so that a correction builds nothing anew.

    If `adjustable`, it resamples the frames even where that changes nothing, and so serves any correction of the rows.
    """

    def __init__(
        self, layout: Layout, rig: Rectification | None, alignment: Alignment, geometry: str, adjustable: bool
    ) -> None:
        self._layout, self._packing = layout, layout.packing
        self._rig = None if rig is None or rig.is_identity else rig
        self._warps = bool(self._rig or alignment.rows or adjustable)
        self._trims = bool(alignment.trim or adjustable)
        self._unwarps = self._warps and geometry == "camera"
        self.has_border = bool(self._unwarps and self._rig)  # the frames that it hands back show more than is rectified

    def serves(self, alignment: Alignment) -> bool:
        """Whether `grids` can make that alignment's corrections."""
        return (self._warps or not alignment.rows) and (self._trims or not alignment.trim)

    def grids(self, alignment: Alignment) -> dict[str, NDArray[np.float32]]:
        """The state that it needs."""
        kinds = {
            "to_raw": (self._warps, (self._rig, alignment.rows, False)),
            "to_rectified": (self._unwarps, (self._rig, alignment.rows, True)),
            "to_trimmed": (self._trims, (None, alignment.trim, False)),
        }
        return {name: _grid(self._layout, *how) for name, (needed, how) in kinds.items() if needed}

    def input_masks(self, alignment: Alignment) -> InputMasks:
        moved = (self._rig or alignment.rows) and not self._unwarps
        return InputMasks(alignment.swapped, partial(_grid, self._layout, self._rig, alignment.rows) if moved else None)

    def is_rectified(self, alignment: Alignment) -> bool:
        """Whether frames are handed back in the geometry in which they were worked on."""
        return not (self._unwarps and (self._rig or alignment.rows))

    def rectify_box(self, box: Box) -> Box:
        """A box on the left view, as that is returned, in the rectified frame."""
        if self._rig is None or not self._unwarps:
            return box
        x, y, width, height = box
        outline = np.stack(np.meshgrid(np.linspace(x, x + width, 5), np.linspace(y, y + height, 5)), -1).reshape(-1, 2)
        points = self._rig.to_rectified(0, outline)
        (x, y), (width, height) = points.min(0), np.ptp(points, axis=0)
        return x, y, width, height

    def unpack(self, ops: Ops, packed: Tensor) -> Source:
        return Source(packed, ops.run(f"unpack_{self._packing}", packed=packed)["frames"] if self._packing else packed)

    def rectify(self, ops: Ops, source: Source) -> Tensor:
        """Frames that the step may paint on."""
        if self._warps:
            return self._warp(ops, source.colour, "to_raw")
        return ops.crop(source.colour, Window(0, 0, *self._layout[:2])) if self._packing == "nv12" else source.colour

    def rectify_masks(self, ops: Ops, masks: Tensor) -> Tensor:
        return self._warp_masks(ops, masks, "to_raw") if self._warps else masks

    def for_matching(self, ops: Ops, frames: Tensor) -> Tensor:
        """Rectified `frames`, with rows that are slightly off brought into line."""
        return self._warp(ops, frames, "to_trimmed") if self._trims else frames

    def untouched(self, ops: Ops, source: Source, frames: Tensor) -> Tensor:
        """The frames to hand back when nothing was to be removed."""
        return self._pack(ops, source, frames) if self._warps and not self._unwarps else source.packed

    def painted(self, ops: Ops, source: Source, frames: Tensor, masks: Masks, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """The frames and masks to hand back after removal. `drawn` are the caller's masks, on the raw frames."""
        if not self._unwarps:
            return self._pack(ops, source, frames), masks.objects

        outside = unite(ops, drawn, masks.border)

        def raw(rectified: Tensor) -> Tensor:
            return unite(ops, self.returned_masks(ops, rectified), outside)

        objects = raw(masks.objects)
        painted = objects if masks.painted is masks.objects else raw(masks.painted)
        frames = self._warp(ops, frames, "to_rectified")
        frames = ops.run("composite", original=source.colour, frames=frames, masks=painted)["composited"]
        return self._pack(ops, source, frames), objects

    def returned_masks(self, ops: Ops, masks: Tensor) -> Tensor:
        """Rectified `masks`, in the geometry of the frames that are handed back."""
        return self._warp_masks(ops, masks, "to_rectified") if self._unwarps else masks

    def _sampling_grid(self, ops: Ops, name: str) -> Tensor:
        return ops.state(name, (2, 2, *self._layout[:2]), "float32")

    def _warp(self, ops: Ops, images: Tensor, grid: str) -> Tensor:
        return ops.run("warp", images=images, grid=self._sampling_grid(ops, grid))["warped"]

    def _warp_masks(self, ops: Ops, masks: Tensor, grid: str) -> Tensor:
        return ops.run("warp_masks", masks=masks, grid=self._sampling_grid(ops, grid))["warped"]

    def _pack(self, ops: Ops, source: Source, frames: Tensor) -> Tensor:
        if self._packing is None:
            return frames
        packed = source.packed
        if self._packing == "alpha" and self._warps and not self._unwarps:
            packed = self._warp(ops, packed, "to_raw")
        needs = {"grey": {}, "alpha": {"packed": packed}, "nv12": {"packed": packed, "original": source.colour}}
        return ops.run(f"pack_{self._packing}", frames=frames, **needs[self._packing])["repacked"]
