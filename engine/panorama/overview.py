"""The whole panorama, small and rectified, in which depth is measured and objects are found and followed."""

import math
from typing import Any

import cv2
import numpy as np

from engine.frame import Box, StereoFrame
from engine.panorama.cameras import LEAST_LEVERAGE
from engine.panorama.canvas import Canvas, Image, as_grid, look_up, pixel_places, resize_mask
from engine.panorama.projection import Pair

_AREA = 900_000  # px; with the overlap, what the engine matches without shrinking it
_OVERLAP = 1 / 20  # of a 360° picture, repeated beyond each edge so that what crosses the seam is whole
_DOUBT = np.ones((5, 5), np.uint8)  # by which an outline that was found in a shrunken picture is widened


class Overview:
    """Its columns and rows are even steps of the epipolar angles."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, self._cameras = canvas, canvas.cameras
        self.scale = min(math.sqrt(_AREA / math.prod(canvas.size)), 1)
        width, height = (max(round(self.scale * side), 1) for side in canvas.size)
        self.small = Canvas(canvas.projection, (width, height))
        self.density = self.small.density
        self._overlap = math.ceil(_OVERLAP * width) * canvas.projection.wraps
        along, across = shown = self.small.angles(pixel_places(self.small.size))
        self._corner = float(along.min()) - self._overlap / self.density[0], float(across.min())
        last_x, last_y = self.pixels((along.max(), across.max()))
        self.size = round(last_x) + 1 + self._overlap, round(last_y) + 1
        self._angles = self.angles(pixel_places(self.size))
        self._from_small, self._to_small = self.small.grid(self._angles), as_grid(self.pixels(shown))

    def angles(self, pixels: Pair) -> Pair:
        return self._corner[0] + pixels[0] / self.density[0], self._corner[1] + pixels[1] / self.density[1]

    def pixels(self, angles: Pair) -> Pair:
        return (angles[0] - self._corner[0]) * self.density[0], (angles[1] - self._corner[1]) * self.density[1]

    def of(self, frame: StereoFrame) -> StereoFrame:
        small, grid = self.small, self._from_small
        left, right = (
            small.sample(cv2.resize(view, small.size, interpolation=cv2.INTER_AREA), grid)
            for view in (frame.left, frame.right)
        )
        mask, right_mask = (
            None if drawn is None else small.sample_mask(resize_mask(drawn, small.size), grid)
            for drawn in (frame.mask, frame.right_mask)
        )
        return StereoFrame(left, right, mask, right_mask, timestamp=frame.timestamp)

    def place(self, box: Box) -> Box:
        """From the panorama to the overview. A point is a box with no size."""
        return _bounds(self.pixels(self._canvas.angles(_lattice(box))))

    def place_back(self, box: Box) -> Box:
        return _bounds(self._canvas.pixels(self.angles(_lattice(box))))

    def mask(self, found: Image) -> Image:
        """On the panorama."""
        if not found.any():
            return np.zeros(self._canvas.size[::-1], bool)
        marks: Image = cv2.dilate(found.view(np.uint8), _DOUBT) if self.scale < 1 else found.astype(np.uint8)
        if overlap := self._overlap:
            marks[:, overlap : 2 * overlap] |= marks[:, -overlap:]
            marks[:, -2 * overlap : -overlap] |= marks[:, :overlap]
        return self._on_canvas(marks).view(bool)

    def parallax(self, disparity: Image) -> Image:
        """In radians, on the `small` panorama."""
        return look_up(disparity, self._to_small) / self.density[0]

    def disparity(self, disparity: Image, eye: int) -> Image:
        """On the panorama: what a thing at that distance would have straight ahead."""
        nearness = self._cameras.nearness(self._angles, disparity / self.density[0], eye)
        return self._on_canvas(nearness * self._canvas.density[0])

    def confidence(self, confidence: Image) -> Image:
        return self._on_canvas(confidence * (self._cameras.leverage(self._angles) > LEAST_LEVERAGE))

    def _on_canvas(self, image: Image) -> Image:
        return cv2.resize(look_up(image, self._to_small), self._canvas.size, interpolation=cv2.INTER_NEAREST_EXACT)


def _lattice(box: Box) -> Pair:
    x, y, width, height = box
    return np.linspace(x, x + width, 9)[None], np.linspace(y, y + height, 9)[:, None]


def _bounds(points: tuple[Any, Any]) -> Box:
    x, y = points
    return float(x.min()), float(y.min()), float(np.ptp(x)), float(np.ptp(y))
