"""Matching with the real-time networks, and holding their answer still."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from export.bundle import Port
from export.stages.base import FRAMES, LEVELS, MAPS, StageModule
from train.models.cost_volume import STRIDE
from train.models.depth import DepthNet
from train.models.edges import snap
from train.models.fine_depth import FineDepthNet
from train.models.layers import enlarge
from train.models.margins import extend_into_margins
from train.models.steadiness import steady, stillness

_AGREEMENT_PX = 1.5  # within which two answers are averaged; further apart, they are two surfaces
_FINE_BONUS = 0.05  # the enlarged pass judges itself by a stricter tolerance
_GLANCE = Port("uint8", (2, "new_height", "new_width", 3))


class Depth(StageModule):
    """Maps are of the size that the network gives, and disparity is in the frames' pixels."""

    inputs: ClassVar = {"frames": FRAMES, "levels": LEVELS}
    outputs: ClassVar = {"disparity": 0.25, "confidence": 0.05}
    architecture: ClassVar[type[nn.Module]] = DepthNet

    def forward(self, frames: Tensor, levels: Tensor) -> tuple[Tensor, ...]:
        estimate = self.network(*(eye.float() for eye in frames.chunk(2)), levels)
        disparity = torch.maximum(snap(estimate.disparity), STRIDE * levels[-1:].float())
        return disparity.squeeze(1), enlarge(estimate.trust.sigmoid(), disparity).squeeze(1)


class FineDepth(Depth):
    architecture = FineDepthNet


class Fuse(StageModule):
    """Joins two passes: the enlarged one resolves thin things, and the plain one sees across dim and blank areas."""

    inputs: ClassVar = {"disparity": MAPS, "confidence": MAPS, "fine_disparity": MAPS, "fine_confidence": MAPS}
    outputs: ClassVar = {"fused_disparity": 0.25, "fused_confidence": 0.05}

    def forward(
        self, disparity: Tensor, confidence: Tensor, fine: Tensor, fine_confidence: Tensor
    ) -> tuple[Tensor, ...]:
        share = fine_confidence / (fine_confidence + confidence).clamp(min=1e-6)
        winner = (fine_confidence + _FINE_BONUS > confidence).float()
        agreed = (fine - disparity).abs() < _AGREEMENT_PX
        surer, both = torch.maximum(confidence, fine_confidence), confidence * fine_confidence
        contested = (surer - both) / (1 - both).clamp(min=1e-6)  # the chance of the surer one, if at most one is right
        fused = disparity + torch.where(agreed, share, winner) * (fine - disparity)
        return fused, torch.where(agreed, torch.minimum(confidence, fine_confidence), contested)


class Margins(StageModule):
    """For the half-size maps of the `fast` network, if the cameras converge: it guesses badly there."""

    inputs: ClassVar = {"disparity": MAPS, "confidence": MAPS}
    outputs: ClassVar = {"extended_disparity": 0.25, "extended_confidence": 0.05}

    def forward(self, disparity: Tensor, confidence: Tensor) -> tuple[Tensor, ...]:
        return tuple(part.squeeze(1) for part in extend_into_margins(disparity[:, None], confidence[:, None]))


class Steady(StageModule):
    """The `last_` inputs are those of the frame before, and this stage's answer for it. A glance is a small frame."""

    inputs: ClassVar = {
        **{"disparity": MAPS, "confidence": MAPS, "glance": _GLANCE},
        **{"last_disparity": MAPS, "last_confidence": MAPS, "last_glance": _GLANCE},
    }
    outputs: ClassVar = {"steady_disparity": 0.25, "steady_confidence": 0.05}

    def forward(
        self, disparity: Tensor, confidence: Tensor, glance: Tensor, last: Tensor, trust: Tensor, last_glance: Tensor
    ) -> tuple[Tensor, ...]:
        still = enlarge(stillness(glance.float(), last_glance.float()), disparity).squeeze(1)
        return steady(disparity, confidence, last, trust, still)
