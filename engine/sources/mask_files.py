"""Masks as editors, segmenters and encoders save them: one for all frames, a named set, or a clip."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from engine.errors import InputError
from engine.sources.annotations import is_labelme, read_annotations
from engine.sources.clips import open_clip
from engine.sources.decoding import open_container, video_stream
from engine.sources.files import list_files, list_stills, natural_key
from engine.sources.layout import Image
from engine.sources.mask_levels import Marker
from engine.sources.mask_pairing import in_order, pair_by_name
from engine.sources.media import Media, Picture
from engine.sources.stretch import Excerpt
from engine.sources.timeline import Timeline

Named = list[tuple[str, Callable[[], Image]]]


class MaskSource(Protocol):
    def pair_with(self, frames: Media, excerpt: Excerpt | None) -> None: ...

    def at(self, index: int, time: float) -> Image | None:
        """The booleans for a frame, or None where the masks skip it. Frames are asked for in order."""


def open_masks(path: Path) -> MaskSource:
    named = _named_masks(path)
    if not named:
        return _ClipMasks(path)
    return _OneMask(named[0][1]()) if len(named) == 1 and not path.is_dir() else _NamedMasks(path, named)


def _named_masks(path: Path) -> Named:
    """Nothing for a clip. labelme saves its files beside the frames, so in a folder they outrank the pictures."""
    if path.suffix.lower() == ".json" and path.is_file():
        return sorted(read_annotations(path), key=lambda mask: natural_key(mask[0]))
    documents = list_files(path, {".json"})
    if any(map(is_labelme, documents)):
        return [(file.stem, partial(_draw_first, file)) for file in documents]
    marker = Marker()
    return [(still.stem, partial(marker.still, still)) for still in list_stills(path)]


def _draw_first(path: Path) -> Image:
    (_, draw), *_ = read_annotations(path)
    return draw()


class _OneMask:
    def __init__(self, mask: Image) -> None:
        self._mask = mask

    def pair_with(self, frames: Media, excerpt: Excerpt | None) -> None:
        """It serves them all."""

    def at(self, index: int, time: float) -> Image:
        return self._mask


class _NamedMasks:
    def __init__(self, path: Path, named: Named) -> None:
        self._path = path
        self._names, self._readers = zip(*named, strict=True)
        self._choose = in_order(path, len(named))

    def pair_with(self, frames: Media, excerpt: Excerpt | None) -> None:
        self._choose = pair_by_name(self._path, self._names, frames, excerpt)

    def at(self, index: int, time: float) -> Image | None:
        masks = [self._readers[place]() for place in self._choose(index, time)]
        if len({mask.shape for mask in masks}) > 1:
            raise InputError(f"{self._path}: the masks change size at frame {index + 1}: number them from 0")
        return np.any(masks, 0) if masks else None


class _ClipMasks:
    """Pairs by time where the two clips share a clock, and otherwise by position."""

    def __init__(self, path: Path) -> None:
        with open_container(path) as container:
            lossy_codec = video_stream(container, path).codec_context.codec.lossy
        self._clip = open_clip(path, partial(Marker().frame, lossy_codec=lossy_codec))
        self._pictures = self._clip.read()
        self._picture = next(self._pictures, None)
        # By how many frames a mask is ahead of the frame with this index and time.
        self._lead: Callable[[Picture, int, float], int] = lambda mask, index, time: mask.index - index

    def pair_with(self, frames: Media, excerpt: Excerpt | None) -> None:
        own, theirs = Timeline(self._clip), Timeline(frames)
        if excerpt and len(own) == len(excerpt.indices(frames.times())) < len(theirs):  # made for this stretch
            self._lead = lambda mask, index, time: mask.index + excerpt.start.first - index
        elif not frames.stills and theirs.shares_clock(own):
            shift, period = theirs.start - own.start, min(own.period, theirs.period)
            self._lead = lambda mask, index, time: round((mask.time + shift - time) / period)
        else:
            self._lead = lambda mask, index, time: mask.index - theirs.position(index, time, len(own))

    def at(self, index: int, time: float) -> Image:
        while self._picture and self._lead(self._picture, index, time) < 0:
            self._picture = next(self._pictures, None)
        if not self._picture:
            raise InputError(f"{self._clip.path}: too few masks: there is none for frame {index + 1}")
        if self._lead(self._picture, index, time) > 0:
            raise InputError(f"{self._clip.path}: there is no mask for frame {index + 1}: this clip has a gap there")
        return self._picture.views[0]
