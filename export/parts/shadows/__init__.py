"""Finding an object's shadow and relighting it. See `train.models.shadows` for *gain* and *plate*."""

from export.parts.base import Part
from export.parts.shadows.network import Shadows, SteadyShadow
from export.parts.shadows.plate import Plate
from export.parts.shadows.relighting import Relight
from export.parts.shadows.thumbnails import ShadowThumbnails, StoreShadow

PARTS: dict[str, type[Part]] = {
    "shadow_thumbnails": ShadowThumbnails,
    "plate": Plate,
    "shadows": Shadows,
    "steady_shadow": SteadyShadow,
    "relight": Relight,
    "store_shadow": StoreShadow,
}
