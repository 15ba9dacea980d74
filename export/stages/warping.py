"""Resampling. A grid, (2, 2, H, W), holds for each eye the x and then the y to sample for each output pixel."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.bundle import Port
from export.stages.base import FRAMES, MASKS, StageModule, to_frames, to_views, to_weights
from export.vocabulary import COMPOSITE_PX
from train.models.imaging import as_number, dilate, swap_eyes

GRID = Port("float32", (2, 2, "height", "width"))


def _warp(views: Tensor, grid: Tensor, mode: str = "bilinear") -> Tensor:
    height, width = (as_number(size, grid.device) for size in views.shape[2:])
    normalised = torch.stack([(2 * grid[:, 0] + 1) / width - 1, (2 * grid[:, 1] + 1) / height - 1], 3)
    return F.grid_sample(views, normalised, mode, "border", align_corners=False)


class Warp(StageModule):
    inputs: ClassVar = {"images": Port("uint8", (2, "source_height", "source_width", "channels")), "grid": GRID}
    outputs: ClassVar = {"warped": 1}
    mode = "bilinear"

    def forward(self, images: Tensor, grid: Tensor) -> tuple[Tensor, ...]:
        return (to_frames(_warp(to_views(images), grid, self.mode)),)


class WarpSharply(Warp):
    """For the plate, whose pixels may be resampled many times."""

    mode = "bicubic"


class WarpMasks(StageModule):
    inputs: ClassVar = {"masks": MASKS, "grid": GRID}
    outputs: ClassVar = {"warped": 0}

    def forward(self, masks: Tensor, grid: Tensor) -> tuple[Tensor, ...]:
        return ((_warp(to_weights(masks), grid, "nearest")).squeeze(1).to(torch.uint8),)


class Swap(StageModule):
    """Each eye in the other's place."""

    inputs: ClassVar = {"frames": FRAMES}
    outputs: ClassVar = {"swapped": 0}

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        return (swap_eyes(frames),)


class Composite(StageModule):
    """`frames` in and just around the masks, and `original` elsewhere."""

    inputs: ClassVar = {"original": FRAMES, "frames": FRAMES, "masks": MASKS}
    outputs: ClassVar = {"composited": 0}

    def forward(self, original: Tensor, frames: Tensor, masks: Tensor) -> tuple[Tensor, ...]:
        views = to_views(original)
        return (to_frames(views + dilate(to_weights(masks), COMPOSITE_PX) * (to_views(frames) - views)),)
