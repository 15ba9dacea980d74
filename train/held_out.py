"""Whether fine-tuning helped on the user's own pairs, judged without ground truth or a teacher."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from train.data.datasets import Corpus
from train.data.datasets.split import MOST_SCORED, ONE_IN, spread
from train.data.scenes import Pair
from train.data.textures import Floats
from train.models.layers import upsample_nearest
from train.teacher import search_levels

FEWEST_PAIRS = 5  # that can spare one
_CONSISTENT_PX = 1.0
_WINDOW = 7, 7
_TEXTURED = 2.0**2  # the variance of grey levels, below which a window says nothing
_ALIKE = 0.5  # correlation


def hold_out(corpus: Corpus) -> tuple[Corpus, list[Pair]]:
    """Takes the last unlabelled pairs, since neighbouring frames of a clip are nearly the same."""
    if len(corpus.unlabelled) < FEWEST_PAIRS:
        return corpus, []
    count = max(len(corpus.unlabelled) // ONE_IN, 1)
    return replace(corpus, unlabelled=corpus.unlabelled[:-count]), spread(corpus.unlabelled[-count:], MOST_SCORED)


def unexplained(frames: NDArray[np.uint8], disparity: Floats) -> float:
    """The percentage of the left view whose disparity the right eye contradicts, by its own or by its picture.

    What only the left eye sees counts too, so it never reaches 0.
    """
    left, right = (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.float32) for frame in frames)
    rows, columns = np.indices(left.shape, np.float32)
    seen, answer = (cv2.remap(image, columns - disparity[0], rows, cv2.INTER_LINEAR) for image in (right, disparity[1]))

    def covariance(first: Floats, second: Floats) -> Floats:
        return np.asarray(cv2.blur(first * second, _WINDOW) - cv2.blur(first, _WINDOW) * cv2.blur(second, _WINDOW))

    own, other = covariance(left, left), covariance(seen, seen)
    unlike = (own > _TEXTURED) & (covariance(left, seen) < _ALIKE * np.sqrt(np.abs(own * other)))
    return 100 * float(np.mean(unlike | (np.abs(answer - disparity[0]) > _CONSISTENT_PX)))


@torch.no_grad()
def _score(model: nn.Module, pair: Pair) -> float:
    frames = torch.from_numpy(pair.frames)
    estimate = model.eval()(*frames.chunk(2), search_levels(pair))
    return unexplained(pair.frames, upsample_nearest(estimate.disparity, frames[..., 0])[:, 0].numpy())


def compare(pairs: Sequence[Pair], before: nn.Module, after: nn.Module) -> str:
    """The line that tells the user. Both depth networks are on the CPU."""
    old, new = (np.array([_score(model, pair) for pair in pairs]).round(2) for model in (before, after))
    return (
        f"Pixels that the other eye contradicts, in held-out pairs: {old.mean():.2f}% before, {new.mean():.2f}% after "
        f"(lower is better); {np.sum(new < old)} of {len(pairs)} improved"
    )
