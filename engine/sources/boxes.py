"""The boxes of an MP4 or QuickTime file, as far as the sample entry that describes its video."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

_HEAD = struct.Struct(">I4s")
_TO_THE_SAMPLES = b"mdia", b"minf", b"stbl", b"stsd"
_TABLE_FIELDS, _VISUAL_FIELDS = 8, 78  # bytes between the head and the children, of `stsd` and of an entry in it


class Span(NamedTuple):
    kind: bytes
    start: int
    end: int


def box(kind: bytes, *content: bytes) -> bytes:
    return _HEAD.pack(_HEAD.size + sum(map(len, content)), kind) + b"".join(content)


def read_movie(file: BinaryIO) -> bytes:
    """The `moov` box, which describes the tracks, and leaves the file at its start. Other formats have none."""
    length = file.seek(0, os.SEEK_END)
    start = file.seek(0)
    while len(head := file.read(16)) == 16:
        size, kind, large_size = struct.unpack(">I4sQ", head)
        size = large_size if size == 1 else size
        if not (_HEAD.size <= size <= length and kind.isalnum()):
            break
        if kind == b"moov":
            file.seek(start)
            movie = file.read(size)
            file.seek(start)
            return movie
        start = file.seek(start + size)
    return b""


def video_boxes(movie: bytes) -> dict[bytes, bytes]:
    """Each whole box in the video's sample entry, by its kind."""
    if not (nesting := _to_video_entry(movie)):
        return {}
    return {kind: movie[start:end] for kind, start, end in _children(movie, nesting[-1], _VISUAL_FIELDS)}


def with_video_boxes(movie: bytes, boxes: bytes) -> bytes:
    """Puts `boxes` into the video's sample entry, after the codec's own, which is where they are looked for."""
    nesting = _to_video_entry(movie)
    codec = next(_children(movie, nesting[-1], _VISUAL_FIELDS))
    grown = bytearray(movie[: codec.end] + boxes + movie[codec.end :])
    for kind, start, end in nesting:
        _HEAD.pack_into(grown, start, end - start + len(boxes), kind)
    return bytes(grown)


def _to_video_entry(movie: bytes) -> list[Span]:
    """The boxes that hold each other, from the movie to the first video track's sample entry."""
    root = Span(b"moov", 0, len(movie))
    for track in _children(movie, root):
        nesting, kinds = [root, track], set[bytes]()
        for kind in _TO_THE_SAMPLES:
            children = {child.kind: child for child in _children(movie, nesting[-1])}
            kinds |= children.keys()
            if kind not in children:
                break
            nesting.append(children[kind])
        else:
            if b"vmhd" in kinds and (entry := next(_children(movie, nesting[-1], _TABLE_FIELDS), None)):
                return [*nesting, entry]
    return []


def _children(data: bytes, parent: Span, fields: int = 0) -> Iterator[Span]:
    start = parent.start + _HEAD.size + fields
    while start + _HEAD.size <= parent.end:
        size, kind = _HEAD.unpack_from(data, start)
        if not _HEAD.size <= size <= parent.end - start:
            return
        yield Span(kind, start, start + size)
        start += size
