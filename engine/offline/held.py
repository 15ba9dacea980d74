"""A frame whose depth and masks are known, and that waits to be painted."""

from collections.abc import Mapping

import cv2
import numpy as np

from engine.frame import Array
from engine.offline.bridging import Track


class Held:
    """`inputs` are the frame's and `found` is what `OfflineSteps.find` gave. Both are on the host."""

    def __init__(self, inputs: Mapping[str, Array], found: Mapping[str, Array]) -> None:
        # A runner's outputs may be its state or its pinned memory, and bridges are drawn into the masks.
        self.inputs = {
            **inputs,
            **{name: np.array(array) for name, array in found.items() if name.startswith("found_")},
        }
        self.opens_a_shot = False  # the camera cannot be followed from here to the frame before
        masks = [self.inputs[f"found_{name}"] for name in ("objects", "painted")]
        self.tracks = []
        for eye, picture in enumerate(found["thumbnail"]):
            grey, marked = picture[..., 1].copy(), cv2.threshold(masks[0][eye], 0, 255, cv2.THRESH_BINARY)[1]
            small = cv2.resize(marked, grey.shape[::-1], interpolation=cv2.INTER_AREA) > 0
            self.tracks.append(Track(grey, small.view(np.uint8), [mask[eye] for mask in masks]))

    def add(self, masks: Array) -> None:
        """Both eyes' masks of more objects."""
        for name in "objects", "painted":
            self.inputs[f"found_{name}"] |= masks

    @property
    def has_a_hole(self) -> bool:
        return bool(self.inputs["found_painted"].any())

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(array.nbytes for array in self.inputs.values())
