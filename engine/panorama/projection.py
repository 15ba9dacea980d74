"""Which part of the sphere a panorama shows. Angles are in radians, and grow to the right and downwards."""

from dataclasses import dataclass
from math import pi, tau
from typing import Any, TypeAlias

from engine.errors import InputError

Pair: TypeAlias = tuple[Any, Any]
"""Two angles, or an x and a y: numbers, or arrays that broadcast together."""
Size: TypeAlias = tuple[int, int]  # width and height


@dataclass(frozen=True)
class Equirectangular:
    """Columns are longitudes, and rows are latitudes.

    Each field is the share of the whole sphere's picture that is cut off on that side, as in Spherical Video V2.
    """

    top: float = 0
    bottom: float = 0
    left: float = 0
    right: float = 0

    def __post_init__(self) -> None:
        if not (min(self.top, self.bottom, self.left, self.right) >= 0 and min(self.shares) > 0):
            raise InputError(f"the panorama's bounds leave no part of the sphere: {self!r}")

    def __str__(self) -> str:
        return f"{360 * self.shares[0]:.0f}° equirectangular"

    @property
    def shares(self) -> tuple[float, float]:
        """Of all longitudes, and of all latitudes."""
        return 1 - self.left - self.right, 1 - self.top - self.bottom

    @property
    def wraps(self) -> bool:
        """Whether the right edge continues at the left."""
        return self.shares[0] == 1

    def density(self, size: Size) -> tuple[float, float]:
        """Pixels to a radian at the equator, across and down."""
        return size[0] / self.shares[0] / tau, size[1] / self.shares[1] / pi

    def angles(self, pixels: Pair, size: Size) -> Pair:
        """The longitude and latitude."""
        (x, y), (across, down) = pixels, self.density(size)
        return (x + 0.5) / across + tau * (self.left - 0.5), (y + 0.5) / down + pi * (self.top - 0.5)

    def pixels(self, angles: Pair, size: Size) -> Pair:
        (longitude, latitude), (across, down) = angles, self.density(size)
        return (longitude - tau * (self.left - 0.5)) * across - 0.5, (latitude - pi * (self.top - 0.5)) * down - 0.5


PROJECTIONS = {"180": Equirectangular(left=0.25, right=0.25), "360": Equirectangular()}
