"""Between the left eye and a window in it, which is (4,): the x and y of its middle, its width and its height."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from export.examples import Arrays, example_inputs
from export.format import track as at
from export.format.spec import Port
from export.parts.base import FRAMES, MAPS, MASKS, Part
from train.models.cues import CROP, Crop
from train.models.imaging import as_number

PLANE = Port("float32", ("height", "width"))
VIEW = {"picture": Port("uint8", ("height", "width", 3)), "disparity": PLANE, "confidence": PLANE}
KEPT = {name: Port("float32", shape) for name, shape in at.SHAPES.items()}
CROPPED, BELIEF = (Port("float32", (channels, CROP, CROP)) for channels in (5, 2))


def as_crop(crop: Tensor) -> Crop:
    """From what `cut` gives."""
    return Crop(*crop[None].split([3, 1, 1], 1))


def whole_frame(plane: Tensor) -> Tensor:
    size = torch.cat([as_number(side, plane.device) for side in plane.shape[::-1]])
    return torch.cat([size / 2, size])


def places(window: Tensor, axis: int, count: int) -> Tensor:
    """The middles of `count` equal cells across the window (0) or down it (1), in px."""
    steps = (torch.arange(count, device=window.device) + 0.5) / as_number(count, window.device) - 0.5
    return window[axis] + window[2 + axis] * steps


def cut(picture: Tensor, disparity: Tensor, confidence: Tensor, window: Tensor, side: int) -> Tensor:
    """(5, side, side): colours, disparity and confidence. Outside the frame those are 0, 0 and -1."""
    height, width = disparity.shape

    def picked(image: Tensor, count: int) -> Tensor:
        rows, columns = places(window, 1, count).clamp(0, height - 1), places(window, 0, count).clamp(0, width - 1)
        return image.index_select(0, rows.long()).index_select(1, columns.long())

    x, y = places(window, 0, side), places(window, 1, side)
    inside = (((y >= 0) & (y < height))[:, None] & ((x >= 0) & (x < width))).float()
    colours = F.avg_pool2d(picked(picture, 2 * side).float().permute(2, 0, 1), 2)  # four samples, against aliasing
    maps = inside * torch.cat([colours, picked(disparity, side)[None]])
    return torch.cat([maps, (inside * (picked(confidence, side) + 1) - 1)[None]])


def resample(maps: Tensor, source: Tensor, target: Tensor, shape: Sequence[int]) -> Tensor:
    """Square `maps` of the `source` window, in the `target` window at this `shape`. Bilinear, with zeros beyond."""
    side = maps.shape[-1]

    def weights(axis: int) -> Tensor:
        wanted = (places(target, axis, shape[1 - axis]) - source[axis]) * side / source[2 + axis].clamp(min=1)
        return (1 - (wanted[:, None] - (torch.arange(side, device=maps.device) - (side - 1) / 2)).abs()).relu()

    return weights(1) @ maps @ weights(0).T


class FollowerPart(Part):
    def example(self, height: int, width: int, levels: int, seed: int) -> Arrays:
        """Of an object that is being followed, where noise would be none."""
        scene = example_inputs({"frames": FRAMES, "disparity": MAPS, "masks": MASKS}, height, width, levels, seed)
        picture, disparity, mask = (torch.from_numpy(eyes[0]) for eyes in scene.values())
        track, confidence = torch.zeros(at.TRACK_LENGTH), torch.full_like(disparity, 0.8)
        track[at.WINDOW] = window = torch.tensor([0.503 * width, 0.507 * height, 0.513 * width, 0.709 * height])
        track[at.BOX] = torch.cat([window[:2] - window[2:] / 3, window[:2] + window[2:] / 3])
        track[at.LEVEL], track[at.SURE.start :] = 3.2 * levels, 1
        crop, whole = cut(picture, disparity, confidence, window, CROP), cut(picture, mask, mask, window, CROP)[3]
        known = {"picture": picture, "disparity": disparity, "confidence": confidence, "track": track, "crop": crop}
        known |= {"whole": whole, "guess": whole, "belief": torch.stack([whole.roll(2, 1), 1 - whole])}
        known |= {"template": F.avg_pool2d(crop[:4], 4).roll(1, 2), "corners": torch.tensor([[-0.3] * 2, [0.2] * 2])}
        noise = super().example(height, width, levels, seed)
        return {name: np.array(known[name].numpy()) if name in known else array for name, array in noise.items()}
