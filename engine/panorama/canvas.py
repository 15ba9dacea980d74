"""A panorama's pixels: sampling them by direction, and painting a patch back into them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.panorama.cameras import Cameras, cameras_of
from engine.panorama.projection import Equirectangular, Pair, Size
from export.format.vocabulary import Origin

Image: TypeAlias = NDArray[Any]

_FADE = 1 / 8  # of a patch's side


class Patch(NamedTuple):
    """One eye of a view from which something was removed."""

    before: Image
    after: Image
    origins: Image
    locate: Callable[[Pair], Pair]  # from epipolar angles to its pixels
    relit: Image | None = None  # its shadow mask

    def gain(self, relit: Image) -> Image:
        """What relit it. That fades out towards its sides, so that a shadow which runs on is not cut off."""
        down, across = (np.minimum(steps, steps[::-1]) / (_FADE * len(steps)) for steps in map(np.arange, relit.shape))
        share = (np.outer(down.clip(0, 1), across.clip(0, 1)) * relit).astype(np.float32)
        before = self.before.astype(np.float32)
        return 1 + share[..., None] * (self.after - before) / np.maximum(before, 1)


@dataclass(frozen=True)
class Canvas:
    projection: Equirectangular
    size: Size

    @cached_property
    def cameras(self) -> Cameras:
        return cameras_of(self.projection)

    @property
    def density(self) -> tuple[float, float]:
        return self.projection.density(self.size)

    def angles(self, pixels: Pair) -> Pair:
        """Epipolar ones."""
        return self.cameras.epipolar(self.projection.angles(pixels, self.size))

    def pixels(self, angles: Pair) -> Pair:
        return self.projection.pixels(self.cameras.geographic(angles), self.size)

    def grid(self, angles: Pair) -> Pair:
        """What `sample` takes, for these epipolar angles."""
        x, y = self.pixels(angles)
        return as_grid((x, np.clip(y, 0, self.size[1] - 1)))

    def sample(self, image: Image, grid: Pair) -> Image:
        border = cv2.BORDER_WRAP if self.projection.wraps else cv2.BORDER_REPLICATE
        return cv2.remap(image, *grid, cv2.INTER_LINEAR, borderMode=border)

    def sample_mask(self, mask: Image, grid: Pair) -> Image:
        """All that touches it, by more than rounding does."""
        return self.sample(mask * np.uint8(255), grid) > 1

    def paint(self, view: Image, origins: Image, mask: Image, cells: Image, patch: Patch) -> None:
        """Within some coarse `cells` of the panorama, overwrites the `mask` and whatever else the patch has filled."""
        changed = (cv2.inRange(patch.after, patch.before, patch.before) == 0).view(np.uint8)
        if patch.relit is not None:
            changed[patch.relit] = 0
        for block, own, grid in self._blocks(cells, patch):
            where = own & (mask[block] | look_up(changed, grid).view(bool))
            cv2.copyTo(look_up(patch.after, grid, cv2.INTER_CUBIC), where.view(np.uint8), view[block])
            found = look_up(np.where(patch.origins, patch.origins, np.uint8(Origin.INVENTED)), grid)
            np.copyto(origins[block], found, where=own & mask[block])

    def relight(self, view: Image, relit: Image, mask: Image, cell_shape: Sequence[int], patch: Patch) -> None:
        """Multiplies by the patch's gain, which keeps the panorama's own detail. What is `relit` is so only once."""
        if patch.relit is None or not patch.relit.any():
            return
        gain, coarse = patch.gain(patch.relit), Canvas(self.projection, (cell_shape[1], cell_shape[0]))
        shadow = (gain != 1).any(2).view(np.uint8)
        cells = look_up(shadow, as_grid(patch.locate(coarse.angles(pixel_places(coarse.size)))))
        for block, own, grid in self._blocks(cv2.dilate(cells, np.ones((3, 3), np.uint8)) > 0, patch):
            lit = cv2.convertScaleAbs(view[block] * look_up(gain, grid, cv2.INTER_LINEAR))
            where = own & ~mask[block] & ~relit[block] & look_up(shadow, grid).view(bool)
            cv2.copyTo(lit, where.view(np.uint8), view[block])
            relit[block] |= where

    def _blocks(self, cells: Image, patch: Patch) -> Iterator[tuple[tuple[slice, slice], Image, Pair]]:
        """Rectangles that cover the `cells`; each with its pixels that are in those, and its places in the patch."""
        rows, columns = (np.arange(own) * few // own for own, few in zip(self.size[::-1], cells.shape, strict=True))
        x, y = pixel_places(self.size)
        for down in _runs(cells[rows].any(1)):
            for across in _runs(cells[:, columns].any(0)):
                grid = as_grid(patch.locate(self.angles((x[:, across], y[down]))))
                yield (down, across), cells[rows[down]][:, columns[across]], grid


def pixel_places(size: Size) -> Pair:
    """A row of each x, and a column of each y."""
    return np.arange(size[0], dtype=np.float32)[None], np.arange(size[1], dtype=np.float32)[:, None]


def as_grid(pixels: Pair) -> Pair:
    x, y = (np.ascontiguousarray(part, np.float32) for part in np.broadcast_arrays(*pixels))
    return x, y


def look_up(image: Image, grid: Pair, interpolation: int = cv2.INTER_NEAREST) -> Image:
    return cv2.remap(image, *grid, interpolation, borderMode=cv2.BORDER_REPLICATE)


def resize_mask(mask: Image, size: Sequence[int]) -> Image:
    """All that it touches."""
    return cv2.resize((mask != 0) * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 0


def _runs(flags: Any) -> Iterator[slice]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return map(slice, edges[::2], edges[1::2])
