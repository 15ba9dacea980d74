"""Which labelled pairs are kept for validation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar
from zlib import crc32

from train.data.datasets.middlebury import CLASSIC
from train.data.datasets.sample import Sample
from train.data.datasets.tree import fold

VALIDATION_SCENES = {"art", "flowerpots", "laundry", "teddy"}
_TEST_SCENES = {"aloe", "books", "cloth2", "dolls"}  # of the self-guided paper, and of `bench`
ONE_IN = 10
MOST_SCORED = 8  # scenes held out, and pairs scored, for each layout

T = TypeVar("T")


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, at even steps."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def grouped(samples: Iterable[Sample], key: Callable[[Sample], Hashable]) -> list[list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[key(sample)].append(sample)
    return list(groups.values())


def one_for_each_truth(samples: Iterable[Sample]) -> list[Sample]:
    """Other lightings and render passes share a ground truth."""
    return [group[0] for group in grouped(samples, lambda sample: sample.truth)]


def _held_out(shots: list[Sample]) -> set[Hashable]:
    """Scenes of one layout; or, if each is over a fifth of the data, the ground truths at its end."""
    sizes = Counter(shot.scene for shot in shots)
    if shots[0].layout == CLASSIC and sizes.keys() > VALIDATION_SCENES:
        return {*VALIDATION_SCENES}
    share = len(shots) // ONE_IN
    held: list[str] = []
    for scene in sorted(sizes, key=lambda name: crc32(name.encode(errors="replace"))):
        total = sum(sizes[name] for name in held)
        if total < share and total + sizes[scene] <= 2 * share and len(held) < MOST_SCORED:
            held.append(scene)
    return {*held} or {shot.truth for shot in shots[len(shots) - min(share, MOST_SCORED) :]}


def is_test_scene(sample: Sample) -> bool:
    """By its folder's name, which tells Cloth2 from Cloth1."""
    return sample.layout == CLASSIC and sample.truth is not None and fold(sample.truth.path.parent.name) in _TEST_SCENES


def split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample], list[Sample]]:
    """Training, validation and unlabelled pairs. Test scenes, and the rest of a held-out scene, are in none."""
    samples = [sample for sample in samples if not is_test_scene(sample)]
    layouts = grouped(one_for_each_truth(sample for sample in samples if sample.truth), lambda sample: sample.layout)
    held = {key for shots in layouts for key in _held_out(shots)}

    def is_held(sample: Sample) -> bool:
        return sample.scene in held or sample.truth in held

    validation = [shot for shots in layouts for shot in spread(list(filter(is_held, shots)), MOST_SCORED)]
    free = [sample for sample in samples if not is_held(sample)]
    return [sample for sample in free if sample.truth], validation, [sample for sample in free if not sample.truth]
