"""What was removed, on the frames as they came in, which is where `--mask` takes it."""

from functools import lru_cache

import cv2
import numpy as np

from calibration import Rectification
from engine.result import StereoResult
from engine.sources.layout import Image


def input_masks(result: StereoResult, rectified: bool) -> list[Image]:
    """Both eyes', as 0 and 255. `rectified` says whether the result is in that geometry."""
    masks = [mask * np.uint8(255) for mask in (result.mask, result.right_mask)]
    rig = result.rectification
    if rig and rectified and not rig.is_identity:
        masks = list(map(_on_raw_frame, masks, *_maps(rig)))
    return masks[::-1] if rig and rig.swapped else masks


@lru_cache(maxsize=1)
def _maps(rig: Rectification) -> tuple[Image, Image]:
    """Each eye's raw pixel for each rectified one, as a flat index; and each raw pixel's rectified place."""
    (width, height), (x, y) = rig.size, np.moveaxis(np.rint(rig.maps()).astype(np.int32), -1, 0)
    return y.clip(0, height - 1) * width + x.clip(0, width - 1), rig.inverse_maps()


def _on_raw_frame(mask: Image, sampled: Image, places: Image) -> Image:
    """The engine rectifies a mask by the nearest pixels, so those are set to give this one again."""
    raw = cv2.remap(mask, places[..., 0], places[..., 1], cv2.INTER_NEAREST)
    raw.flat[sampled[mask == 0]] = 0
    raw.flat[sampled[mask > 0]] = 255
    return raw
