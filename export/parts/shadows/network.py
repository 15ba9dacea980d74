"""The shadow's gain in the left eye: from the network, and then held steady."""

from typing import ClassVar

from torch import Tensor

from export.parts.shadows.thumbnails import COLOURS, PLANE, ShadowPart
from train.models.shadows import ShadowNet

_MOST_GAIN = 1.5  # under a deeper shadow there is mostly noise
_FEWEST_PX = 9
_UNLIKELY, _LIKELY = 0.04, 0.33  # chances of a shadow, between which its gain is phased in


class Shadows(ShadowPart):
    """The network. A shadow is relit in full or left, since a share by its chance would leave it and add a haze."""

    inputs: ClassVar = {"logs": COLOURS, "mask": PLANE, "disparity": PLANE, "plate": COLOURS, "known": PLANE}
    outputs: ClassVar = {"gain": 0.02}
    architecture = ShadowNet

    def forward(
        self, logs: Tensor, mask: Tensor, disparity: Tensor, plate: Tensor, known: Tensor
    ) -> tuple[Tensor, ...]:
        gain, logit = self.network(logs[None], mask[None, None], disparity[None, None], plate[None], known[None, None])
        return ((gain * ((logit.sigmoid() - _UNLIKELY) / (_LIKELY - _UNLIKELY)).clamp(0, 1))[0],)


class SteadyShadow(ShadowPart):
    """The mean of the present `gain` and the `earlier` ones. It is zero for a mask that is too small to judge by."""

    inputs: ClassVar = {"gain": COLOURS, "earlier": COLOURS, "weight": PLANE, "mask": PLANE}
    outputs: ClassVar = {"steady": 0.01}

    def forward(self, gain: Tensor, earlier: Tensor, weight: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        return (
            (mask.sum((0, 1), keepdim=True) >= _FEWEST_PX) * (gain.clamp(0.0, _MOST_GAIN) + earlier) / (1 + weight),
        )
