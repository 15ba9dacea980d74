"""What the depth networks are trained to make small."""

from torch import Tensor
from torch.nn import functional as F

from train.models.cost_volume import STRIDE
from train.models.depth import Estimate

WRONG_PX = 2.0  # confidence is the chance of an error under this
_ERROR_WEIGHT, _TRUST_WEIGHT = 2, 0.3
_PLANE_WEIGHTS = 0.3, 0.1, 0.5  # of the first layer's error, the last's, and that of whichever is closer


def _volume_loss(logits: Tensor, truth: Tensor, in_range: Tensor) -> Tensor:
    """The volume learns the share of each block's pixels at each level. `truth` is at half size."""
    nearest = logits.shape[1] - 1
    position = F.pixel_unshuffle((nearest - truth / STRIDE).clamp(0, nearest - 1e-3), 2)
    index, log_probability = position.long(), logits.log_softmax(1)
    likelihood = log_probability.gather(1, index).lerp(log_probability.gather(1, index + 1), position - index)
    return -(likelihood * F.pixel_unshuffle(in_range, 2)).mean()


def _plane_loss(planes: Tensor, truth: Tensor, in_range: Tensor) -> Tensor:
    """Without a loss of their own, planes are passed over early on, and then never learn. `truth` is at half size."""
    error = (planes - truth[:, :, ::2, ::2]).abs().log1p() * in_range[:, :, ::2, ::2]
    first, last, closer = _PLANE_WEIGHTS
    return (first * error[:, 0] + last * error[:, -1] + closer * error.amin(1)).mean()


def depth_loss(estimate: Estimate, truth: Tensor, phase: int = 0, low: float = 0) -> Tensor:
    """`truth` is at full size, with NaN where unknown. The search starts at `low` px.

    Maps at half size learn pixel `phase` of each 2x2 block. The loss on the disparity is concave, so that at an edge it
    pays to pick one surface and not to blend two. Pixels out of range teach only distrust.
    """

    def at_size(image: Tensor, like: Tensor) -> Tensor:
        return image if image.shape == like.shape else image[:, :, phase // 2 :: 2, phase % 2 :: 2]

    wanted = at_size(truth, estimate.disparity) - low
    known, in_range = wanted.isfinite(), ((wanted >= 0) & (wanted <= STRIDE * (estimate.logits.shape[1] - 1))).float()
    wanted = wanted.nan_to_num()
    error = (estimate.disparity - low - wanted).abs()
    right, counted = (at_size(flag, estimate.trust).float() for flag in (error < WRONG_PX, known))
    trust = F.binary_cross_entropy_with_logits(estimate.trust, right, counted)
    loss = _ERROR_WEIGHT * (error.log1p() * in_range).mean() + _TRUST_WEIGHT * trust
    if estimate.draft:
        return loss + depth_loss(estimate.draft, truth, phase, low)
    if estimate.planes is not None:
        loss = loss + _plane_loss(estimate.planes - low, wanted, in_range)
    return loss + _volume_loss(estimate.logits, wanted, in_range)
