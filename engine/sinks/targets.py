"""Where an output goes. It is written under a `.partial` name, and takes its own only once it is whole."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from engine.sources import StereoSource


@dataclass(frozen=True)
class FileTarget:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def replaces(self, other: Path) -> bool:
        return _same(self.path, other)

    def stage(self) -> Path:
        partial = _unused(self.path.parent, self.path.stem, self.path.suffix)
        partial.touch(exist_ok=False)
        return partial

    def publish(self, partial: Path) -> None:
        partial.replace(self.path)


@dataclass(frozen=True)
class SequenceTarget:
    """A file for each frame, under its number or its own name. Other files in the folder are left alone."""

    folder: Path
    prefix: str
    suffix: str
    digits: int = 6
    first: int | None = None  # the number of the first frame, if only a stretch is written
    first_name: str | None = None  # if the frames go by their own names
    names: Callable[[], list[str]] | None = None

    def __str__(self) -> str:
        return f"{self.path} and on"

    @property
    def path(self) -> Path:
        return self.folder / self.name(0, self.first_name)

    def name(self, count: int, own: str | None = None) -> str:
        """Of the frame that follows `count` others."""
        middle = own if self.names else f"{(self.first or 0) + count:0{self.digits}}"
        return f"{self.prefix}{middle}{self.suffix}"

    def replaces(self, other: Path) -> bool:
        """Writing into a folder of frames changes it, whatever the names."""
        other = other.resolve()
        return _same(self.folder, other) or (_same(self.folder, other.parent) and self._is_frame(other.name))

    def stage(self) -> Path:
        partial = _unused(self.folder, self.prefix.strip("_-.") or "frames", "")
        partial.mkdir()
        return partial

    def publish(self, partial: Path) -> None:
        """A whole numbered one also removes the tail of an earlier, longer one, which would pass for part of it."""
        frames = list(partial.iterdir())
        for frame in frames:
            frame.replace(self.folder / frame.name)
        partial.rmdir()
        length = len(frames)
        while self.first is None and not self.names and (stale := self.folder / self.name(length)).exists():
            stale.unlink()
            length += 1

    def _is_frame(self, name: str) -> bool:
        middle = name.removeprefix(self.prefix).removesuffix(self.suffix)
        if name != f"{self.prefix}{middle}{self.suffix}":
            return False
        if self.names:
            return middle in self.names()
        return middle.isdecimal() and middle == f"{int(middle):0{self.digits}}"


Target = FileTarget | SequenceTarget


def picture_target(path: Path, source: StereoSource, suffix: str) -> Target:
    """For a format that holds one frame: `frames/`, `frames/%04d.png`, or `name.png` (`name_000000.png` for a clip)."""
    first = source.excerpt.start.first if source.excerpt else None
    if not suffix or path.is_dir():
        return SequenceTarget(path, "", ".png", first=first, first_name=source.first_name, names=source.names)
    if pattern := re.fullmatch(r"(.*)%(\d*)d(.*)", path.name):
        return SequenceTarget(path.parent, pattern[1], pattern[3], int(pattern[2] or 1), first)
    if source.still:
        return FileTarget(path)
    prefix, suffix = f"{path.name[: -len(suffix)]}_", path.name[-len(suffix) :]
    return SequenceTarget(path.parent, prefix, suffix, first=first, first_name=source.first_name, names=source.names)


def _same(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()


def _unused(folder: Path, stem: str, suffix: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{stem}.partial{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())
