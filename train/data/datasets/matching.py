"""Which file of another folder belongs to each left view."""

import re
from pathlib import Path

from train.data.datasets.tree import PICTURE_SUFFIXES, Files, Tree


def _numbers(files: Files) -> list[tuple[int, ...]]:
    return [tuple(map(int, re.findall(r"\d+", stem))) for stem in files]


def _keys(lefts: Files, others: Files) -> tuple[list[object], list[object]] | None:
    """What identifies a file on either side: its name, or else the numbers in it. None if neither does."""
    if lefts.keys() & others.keys():
        return [*lefts], [*others]
    ours, theirs = _numbers(lefts), _numbers(others)
    if len({*ours}) == len(ours) and len({*theirs}) == len(theirs) and {*ours} & {*theirs}:
        return [*ours], [*theirs]
    return None


def match(lefts: Files, others: Files, ground_truth: bool = False) -> list[Path | None]:
    """By name or number, and else by order. Only ground truth may be missing for a view.

    Ground truth that counts all the views from 0, as `--depth-out` does, goes by order whatever their names.
    """
    partners = list(others.values())
    keys = _keys(lefts, others)
    counts_views = ground_truth and [n[-1:] for n in _numbers(others)] == [(n,) for n in range(len(lefts))]
    if len(lefts) == len(others) and lefts.keys() != others.keys() and (counts_views or not keys):
        return [*partners]
    if not keys and lefts and others:
        first = next(iter(lefts.values()))
        counts = f"{first.parent} has {len(lefts)} files and {partners[0].parent} has {len(others)}"
        raise ValueError(f"{counts}, and their names do not match ({first.name}, {partners[0].name})")
    ours, theirs = keys or ([*lefts], [*others])
    unclaimed = dict(zip(theirs, partners, strict=True))
    matched = [unclaimed.pop(key, None) for key in ours]
    for left, partner in zip(lefts.values(), matched, strict=True):
        if not partner and not ground_truth:
            raise ValueError(f"{left} has no right view; add that, or remove it")
    if unclaimed:
        raise ValueError(f"{next(iter(unclaimed.values()))} has no left view; add that, or remove it")
    return matched


def pair_views(tree: Tree, left: Path, right: Path) -> tuple[Files, list[tuple[Path, Path]]]:
    """The left folder's pictures, and each of them with its right view."""
    lefts = tree.files(left, PICTURE_SUFFIXES)
    rights = filter(None, match(lefts, tree.files(right, PICTURE_SUFFIXES)))
    return lefts, list(zip(lefts.values(), rights, strict=True))
