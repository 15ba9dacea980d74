"""What real things have and rendered ones lack: clothes, windows, highlights, harsh shade, and depth that fails."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from train.data.textures import Floats, Shape, random_texture, smooth_noise

_PAINTED_SHARE, _SHADED_SHARE, _FLAT_SHARE = 0.45, 0.35, 0.1


def sampled(image: Floats, places: Floats, border: float = 0, nearest: bool = False) -> Floats:
    """`image` at these (h, w, 2) `places`, in which a pixel's middle is at a half."""
    mode = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return np.asarray(cv2.remap(image, places - 0.5, None, mode, borderValue=border), np.float32)


class Disguise:
    """One for all the crops of a thing. Its maps have this `shape`, and each crop gives its pixels' `places` there."""

    def __init__(self, rng: Generator, shape: Shape, photos: Sequence[NDArray[np.uint8]]) -> None:
        def patches(least: float, most: float) -> Floats:
            noise = smooth_noise(rng, shape, rng.uniform(15, 70)) + rng.uniform(least, most)
            return np.asarray(np.clip(rng.choice([2, 8, 20]) * noise, 0, 1), np.float32)

        self._rng = rng
        self._coats = {  # under True is the thing's, and under False its surroundings'
            on_it: (random_texture(rng, shape, photos), patches(-0.7, 2) * rng.uniform(0.3, 0.95))
            for on_it in (True, False)
            if rng.random() < _PAINTED_SHARE
        }
        self._light = 1 - rng.uniform(0.4, 0.9) * patches(-0.5, 1) if rng.random() < _SHADED_SHARE else None
        self._bleeding = patches(-0.5, 2) * (1 + 0.04 * patches(0, 0)) if rng.random() < _FLAT_SHARE else None
        self._depth_scale = np.exp(rng.normal(0, 0.3))
        saturation = 0.0 if rng.random() < 0.08 else rng.uniform(0.7, 1.6)
        self._mix = (saturation * np.eye(3)[rng.permutation(3)] + (1 - saturation) / 3) * rng.uniform(0.8, 1.6)
        self._offset = rng.uniform(-30, 15)

    def colours(self, view: Floats, mask: Floats, places: Floats) -> Floats:
        for on_it, (texture, cover) in self._coats.items():
            weight = sampled(cover, places) * (mask if on_it else 1 - mask)
            view = np.asarray(cv2.blendLinear(sampled(texture, places), view, weight, 1 - weight), np.float32)
        if self._light is not None:
            view = view * sampled(self._light, places)[..., None]
        flicker = self._rng.normal(1, 0.025) * self._rng.normal(1, 0.008, (3, 1))
        return np.asarray(np.clip(cv2.transform(view, self._mix * flicker) + self._offset, 0, 255), np.float32)

    def disparity(self, matched: Floats, level: float, places: Floats) -> Floats:
        """At times the thing's own `level` spreads around it, as it does over a plain ground."""
        if self._bleeding is not None:
            matched = np.maximum(matched, level * sampled(self._bleeding, places))
        return self._depth_scale * matched
