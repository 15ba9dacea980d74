"""Telling an object from its surroundings, in a square crop of a window around it."""

from torch import Tensor, nn
from torch.nn import functional as F

from train.models.cues import CUES
from train.models.layers import Hourglass, conv, conv_relu


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = conv(width, width, gain=0.5)

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.branch(features))


def _level(width: int, inner_width: int, *inner: nn.Module) -> Hourglass:
    return Hourglass(width, inner_width, _Residual(inner_width), *inner, _Residual(inner_width))


class FollowerNet(nn.Module):
    """A U-Net that corrects a guess at the mask, after MaskTrack (Perazzi et al., 2017), and with depth."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.width = width
        coarsest = Hourglass(4 * width, 4 * width, _Residual(4 * width))
        self.layers = nn.Sequential(
            conv_relu(CUES, width, stride=2),
            _Residual(width),
            _level(width, 2 * width, _level(2 * width, 3 * width, _level(3 * width, 4 * width, coarsest))),
            _Residual(width),
            conv(width, 2 * 4, 1, gain=0.3),
        )

    def forward(self, cues: Tensor) -> Tensor:
        """(N, 2, S, S) log odds: that a pixel shows the object, and that it shows something in front of the object."""
        return F.pixel_shuffle(self.layers(cues).float(), 2)
