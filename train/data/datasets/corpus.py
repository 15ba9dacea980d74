"""The real data that recipes draw from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration import Rig
from train.data.datasets.checks import FindFault, check_truth, check_views, read_ahead
from train.data.datasets.lazy import Cache, Lazy
from train.data.datasets.prepare import load_pair, load_photo
from train.data.datasets.sample import Sample
from train.data.datasets.search import search
from train.data.datasets.sequences import PLAIN
from train.data.datasets.split import one_for_each_truth, split, spread
from train.data.scenes import Pair

log = logging.getLogger("stereofill")

_NAMED = 5


@dataclass(frozen=True)
class Corpus:
    """The real data that a recipe mixes with procedural scenes. Any part may be empty. Copy an item to edit it."""

    photos: Sequence[NDArray[np.uint8]] = field(default_factory=list)
    training: Sequence[Pair] = field(default_factory=list)
    validation: Sequence[Pair] = field(default_factory=list)
    unlabelled: Sequence[Pair] = field(default_factory=list)  # their disparity is all NaN
    shots: Sequence[Pair] = field(default_factory=list)  # one for each ground truth, for a recipe with its own split
    cache: Path | None = None  # where scenes that are rendered to go with it are kept


def load_corpus(folder: Path, find_fault: FindFault | None = None, rig: Rig | None = None) -> Corpus:
    """All the stereo pairs and `photos/` at any depth under `folder`. Bad data raises a ValueError that names it.

    `find_fault` judges the pairs that have no ground truth to be checked against. A `rig` rectifies those in left/ and
    right/ folders.
    """
    found = search(folder)
    if found.unused:
        examples = ", ".join(map(str, spread(found.unused, _NAMED)))
        log.warning("Folders or files that no layout uses: %d, such as %s", len(found.unused), examples)
    if not found.samples and not found.photos:
        raise ValueError(
            f"{folder} holds no left/ and right/, no photos/, and no unpacked Middlebury, KITTI, ETH3D or Scene Flow"
        )
    samples = _with_rig(found.samples, rig, folder) if rig else found.samples
    labelled = [sample for sample in samples if sample.truth]
    check_truth(labelled)
    if find_fault:
        check_views([sample for sample in samples if not sample.truth], find_fault)
    cache = Cache()
    parts = *split(samples), one_for_each_truth(labelled)
    training, validation, unlabelled, shots = (Lazy(part, load_pair, cache) for part in parts)
    photos = Lazy(found.photos, load_photo, cache)
    corpus = Corpus(photos, training, list(validation), unlabelled, shots)
    for items in photos, training, unlabelled:
        read_ahead(items)
    return corpus


def _with_rig(samples: list[Sample], rig: Rig, folder: Path) -> list[Sample]:
    """Ground truth is for views that are rectified already, and so are the public sets."""
    raw = {sample for sample in samples if sample.layout == PLAIN and not sample.truth}
    if not raw:
        raise ValueError(f"--calibration is for left/ and right/ folders without ground truth, and {folder} has none")
    return [replace(sample, rig=rig) if sample in raw else sample for sample in samples]
