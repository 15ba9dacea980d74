"""Where an output goes. It is written under a `.partial` name, and takes its own only once it is whole."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from engine.sources import StereoSource

log = logging.getLogger("stereofill")


@dataclass(frozen=True)
class FileTarget:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def replaces(self, other: Path) -> bool:
        return _same(self.path, other)

    def stage(self) -> Path:
        partial = _unused(self.path.parent, f"{self.path.stem}.partial", self.path.suffix)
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
        return f"{self.prefix}{own}{self.suffix}" if self.names else self._numbered((self.first or 0) + count)

    def replaces(self, other: Path) -> bool:
        """Writing into a folder of frames changes it, whatever the names."""
        other = other.resolve()
        return _same(self.folder, other) or (_same(self.folder, other.parent) and self._is_frame(other.name))

    def stage(self) -> Path:
        partial = _unused(self.folder, f"{self._stem}.partial")
        partial.mkdir()
        return partial

    def publish(self, partial: Path) -> None:
        """What is left of an earlier numbered sequence would pass for part of this one, so it has to go."""
        frames = list(partial.iterdir())
        if self.names:
            self._set_aside(self.names)
        for frame in frames:
            frame.replace(self.folder / frame.name)
        partial.rmdir()
        if self.first is None and not self.names:
            for frame in self._numbered_from(len(frames)):
                frame.unlink()

    def _set_aside(self, names: Callable[[], list[str]]) -> None:
        """The numbered frames are kept, since nothing shows that they are an earlier run's and not the user's."""
        numbered = self._numbered_from(0)
        own = {self.name(0, name) for name in names()} if numbered else set()
        if frames := [frame for frame in numbered if frame.name not in own]:
            (aside := _unused(self.folder, f"{self._stem}.earlier")).mkdir()
            for frame in frames:
                frame.rename(aside / frame.name)
            log.warning("%s and on were there before, and have been moved to %s", frames[0], aside)

    @property
    def _stem(self) -> str:
        return self.prefix.strip("_-.") or "frames"

    def _numbered(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.digits}}{self.suffix}"

    def _numbered_from(self, first: int) -> list[Path]:
        """The files that are there, up to the first gap."""
        return list(takewhile(Path.exists, (self.folder / self._numbered(number) for number in count(first))))

    def _is_frame(self, name: str) -> bool:
        middle = name.removeprefix(self.prefix).removesuffix(self.suffix)
        if middle.isdecimal() and name == self._numbered(int(middle)):
            return True
        return bool(self.names and name == self.name(0, middle) and middle in self.names())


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


def _unused(folder: Path, stem: str, suffix: str = "") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())
