"""The small views in which shadows are found, and the keyframes' own. They show the frames before any relighting."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from export.examples import Arrays
from export.format.spec import Port
from export.format.vocabulary import SHADOW_PLANES
from export.parts.base import CELLS, FRAME_SIZE, SLOT, Part, to_views
from export.parts.shadows.examples import shadow_inputs
from train.models.imaging import resize_bilinear
from train.models.shadow_cues import to_logs

_SIZE = "shadow_rows", "shadow_columns"
THUMBNAILS = Port("float32", (2, 5, *_SIZE))  # both eyes' `Thumbnail`
COLOURS, PLANE = Port("float32", (3, *_SIZE)), Port("float32", _SIZE)  # of the left eye
KEYFRAME_SHADOWS = Port("float32", ("slots", SHADOW_PLANES, *_SIZE))  # each one's left `Thumbnail`, and then its gain
_TOUCHED = 0.15  # of a pixel


class Thumbnail(NamedTuple):
    """Each is (N, C, h, w)."""

    logs: Tensor  # of the three colours
    mask: Tensor
    disparity: Tensor  # in the units of a motion, in which the frame is 2 wide

    @classmethod
    def unpack(cls, planes: Tensor) -> "Thumbnail":
        return cls(*planes.split([3, 1, 1], 1))


class ShadowPart(Part):
    def example(self, height: int, width: int, levels: int, seed: int) -> Arrays:
        return shadow_inputs(self.inputs, height, width, levels, seed)


class ShadowThumbnails(ShadowPart):
    """From the frames' `colours` at that size, and their cells."""

    inputs: ClassVar = {
        "colours": Port("uint8", (2, *_SIZE, 3)),
        **{"masked": CELLS, "disparity": CELLS, "frame": FRAME_SIZE},
    }
    outputs: ClassVar = {"thumbnails": 0.01}

    def forward(self, colours: Tensor, masked: Tensor, disparity: Tensor, frame: Tensor) -> tuple[Tensor, ...]:
        logs = to_logs(to_views(colours))
        share, disparity = resize_bilinear(torch.stack([masked, disparity * (2 / frame[1])], 1), logs).chunk(2, 1)
        return (torch.cat([logs, (share > _TOUCHED).float(), disparity], 1),)


class StoreShadow(ShadowPart):
    """The keyframes' shadows, with the present frame's in `slot`."""

    inputs: ClassVar = {"keyframe_shadows": KEYFRAME_SHADOWS, "thumbnails": THUMBNAILS, "gain": COLOURS, "slot": SLOT}
    outputs: ClassVar = {"new_keyframe_shadows": 0}

    def forward(self, keyframe_shadows: Tensor, thumbnails: Tensor, gain: Tensor, slot: Tensor) -> tuple[Tensor, ...]:
        return (torch.where(slot[:, None, None, None] > 0, torch.cat([thumbnails[0], gain]), keyframe_shadows),)
