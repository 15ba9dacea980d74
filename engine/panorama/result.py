"""What comes out for a panorama."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from engine.frame import Box
from engine.masks.objects.things import FollowedObject
from engine.result import StereoResult
from export.format.vocabulary import Origin


@dataclass(frozen=True, eq=False, kw_only=True)
class PanoramaResult(StereoResult):
    """All of it lies on the panorama. Disparity is what a thing at that distance would have straight ahead."""

    overview: StereoResult = field(repr=False)
    place_back: Callable[[Box], Box] = field(repr=False)
    pixel_origins: NDArray[np.uint8] = field(repr=False)

    @property
    def objects(self) -> dict[int, FollowedObject]:
        found = self.overview.objects.items()
        return {number: replace(thing, box=thing.box and self.place_back(thing.box)) for number, thing in found}

    @property
    def tracking(self) -> str | None:
        return self.overview.tracking

    @property
    def camera_followed(self) -> bool:
        return self.overview.camera_followed

    def origins(self) -> NDArray[np.uint8]:
        return self.pixel_origins

    def origin_areas(self) -> dict[Origin, int]:
        filled = set(Origin) - {Origin.CAMERA}
        return {origin: int(np.count_nonzero(self.pixel_origins == origin.value)) for origin in sorted(filled)}
