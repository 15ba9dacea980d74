"""Losses that more than one network can use."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn

from train.models.imaging import local_mean, sample
from train.models.layers import Hourglass

_ACTIVITY_WEIGHT = 2e-4


@contextmanager
def activity_penalties(model: nn.Module, *others: nn.Module) -> Iterator[list[Tensor]]:
    """Collects a penalty on what each hourglass adds and `others` give, during this block.

    The networks have no normalisation. Unchecked, the deepest branch grows until it shuts its ReLU for good.
    """
    penalties: list[Tensor] = []

    def penalise(branch: nn.Module, inputs: object, output: Tensor) -> None:
        penalties.append(_ACTIVITY_WEIGHT * output.float().square().mean())

    with ExitStack() as hooks:
        for branch in *(module.coarse for module in model.modules() if isinstance(module, Hourglass)), *others:
            hooks.enter_context(branch.register_forward_hook(penalise))
        yield penalties


def masked_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / weight.expand_as(values).sum().clamp(min=1)


def ncc_consistency(left: Tensor, right: Tensor, columns: Tensor, weight: Tensor, noise: float = 4.0) -> Tensor:
    """Equation 4 of Chen, Ma and Qin: one minus the normalised cross-correlation of corresponding 3x3 patches.

    `left` and `right` are (N, C, H, W). `columns` says where the right eye sees each left pixel, and `weight` which
    pixels count. Patches whose deviation is well under `noise` count as equal, so that flat areas cost nothing.
    """
    a, b = left.mean(1, keepdim=True), sample(right.mean(1, keepdim=True), columns)
    mean_a, mean_b = local_mean(a), local_mean(b)
    covariance = local_mean(a * b) - mean_a * mean_b + noise**2
    variances = (local_mean(a * a) - mean_a**2 + noise**2) * (local_mean(b * b) - mean_b**2 + noise**2)
    return masked_mean(1 - covariance * variances.rsqrt(), weight)
