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


class Patch(NamedTuple):
    """One eye of a view from which something was removed."""

    before: Image
    after: Image
    origins: Image
    locate: Callable[[Pair], Pair]  # from epipolar angles to its pixels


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
        """Within some coarse `cells` of the panorama, overwrites the `mask` and whatever else the patch has changed."""
        changed = (cv2.inRange(patch.after, patch.before, patch.before) == 0).view(np.uint8)
        rows, columns = (np.arange(own) * coarse // own for own, coarse in zip(mask.shape, cells.shape, strict=True))
        for down in _runs(cells[rows].any(1)):
            for across in _runs(cells[:, columns].any(0)):
                x, y = pixel_places(self.size)
                grid = as_grid(patch.locate(self.angles((x[:, across], y[down]))))
                own, masked = cells[rows[down]][:, columns[across]], mask[down, across]
                where = own & (masked | look_up(changed, grid).view(bool))
                cv2.copyTo(look_up(patch.after, grid, cv2.INTER_CUBIC), where.view(np.uint8), view[down, across])
                found = look_up(np.where(patch.origins, patch.origins, np.uint8(Origin.INVENTED)), grid)
                np.copyto(origins[down, across], found, where=own & masked)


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
