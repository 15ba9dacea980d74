"""One path, be it a clip, a folder of frames or a still."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

from engine.errors import InputError
from engine.sources.bit_depth import in_8_bits
from engine.sources.clips import open_clip
from engine.sources.layout import Image, Layout
from engine.sources.media import BEGINNING, DEFAULT_RATE, Media, Picture, Start
from engine.sources.stills import STILL_SUFFIXES, read_still, read_tags, tagged_layout


def read_images(path: str | Path) -> Iterator[Image]:
    """The upright BGR pictures of a clip, folder or still. Eyes that are stored apart come side by side."""
    (media,) = in_8_bits([open_media(Path(path))])
    layout = media.layout or Layout()
    return (p.views[0] if len(p.views) == 1 else Layout().pack(*layout.eyes(p.views)) for p in media.read())


def open_media(path: Path) -> Media:
    """Its pictures are uint8, or uint16 where the file has 16 bits."""
    stills = list_stills(path)
    if not stills:
        return open_clip(path)
    period = float(1 / DEFAULT_RATE)

    stems = [still.stem for still in stills]
    named = len(set(stems)) == len(stems)

    def read(start: Start = BEGINNING) -> Iterator[Picture]:
        for index, still in enumerate(stills):
            if start.includes(index, index * period):
                yield Picture(read_still(still), index, index * period, period, still.stem if named else None)

    def times() -> list[float]:
        return [index * period for index in range(len(stills))]

    layout, tags = tagged_layout(stills[0]), read_tags(stills[0])
    return Media(path, read, times, len(stills), layout, tags, tuple(stills), names=stems.copy if named else None)


def list_stills(path: Path) -> list[Path]:
    """A folder's pictures, a still by itself, or nothing for a clip."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path] if path.suffix.lower() in STILL_SUFFIXES else []
    if not (stills := list_files(path, STILL_SUFFIXES)):
        raise InputError(f"{path}: the folder holds no pictures (subfolders are not read)")
    return stills


def list_files(folder: Path, suffixes: Container[str]) -> list[Path]:
    """The files that are not hidden, in natural order. A path that is no folder has none."""
    entries = folder.iterdir() if folder.is_dir() else ()
    files = [file for file in entries if file.suffix.lower() in suffixes and not file.name.startswith(".")]
    return sorted(files, key=lambda file: natural_key(file.name))


def natural_key(name: str) -> list[str | int]:
    """Sorts 2 before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]
