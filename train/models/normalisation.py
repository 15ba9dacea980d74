"""Batch normalisation that is there only in training. Without it, a deep branch's activations grow until it dies."""

from copy import deepcopy

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval


class _Normalised(nn.Sequential):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__(layer, norm := nn.BatchNorm2d(layer.out_channels, momentum=0.03))
        nn.init.constant_(norm.weight, float(layer.weight.detach().flatten(1).norm(dim=1).mean().clamp(max=1)))


def normalise(model: nn.Module) -> nn.Module:
    """Puts a norm behind each of the `model`'s convolutions but those of 1x1, which keeps their gain."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Conv2d) and layer.kernel_size != (1, 1):
            model.set_submodule(name, _Normalised(layer))
    return model


def folded(model: nn.Module) -> nn.Module:
    """A copy with each norm folded into its convolution, and so with the layers that it had before `normalise`."""
    model = deepcopy(model).eval()
    for name, layer in list(model.named_modules()):
        if isinstance(layer, _Normalised):
            model.set_submodule(name, fuse_conv_bn_eval(*layer))
    return model
