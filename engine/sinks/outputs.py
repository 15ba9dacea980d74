"""What an output is, and the kinds of file that several of them share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from engine.errors import InputError
from engine.result import StereoResult
from engine.sinks.targets import FileTarget, SequenceTarget, Target, picture_target
from engine.sinks.video import VideoWriter
from engine.sinks.writers import FileWriter, Writer
from engine.sources import StereoSource
from engine.sources.frames import SourceFrame
from engine.sources.layout import Image
from engine.sources.media import VideoTags

Render: TypeAlias = Callable[[StereoResult, SourceFrame], Any]
"""From a result and its input to what a writer takes."""


@dataclass(frozen=True)
class Output:
    target: Target
    content: str  # for people, with the unit
    render: Render
    open: Callable[[Path], Writer]  # given the staged file or folder


def files_output(
    path: Path, source: StereoSource, content: str, encode: Callable[[StereoResult], bytes], suffix: str | None = None
) -> Output:
    """A file for each frame. `suffix` is for one of two parts, such as `.vr.jpg`."""
    target = picture_target(path, source, suffix or path.suffix)

    def open_writer(staged: Path) -> Writer:
        if isinstance(target, SequenceTarget):
            return FileWriter(lambda count, name: staged / target.name(count, name))
        return FileWriter(lambda *_: staged)

    return Output(target, content, lambda result, frame: (frame.name, encode(result)), open_writer)


def plain_video_output(path: Path, source: StereoSource, content: str, draw: Callable[[StereoResult], Image]) -> Output:
    """With the input's timing, and nothing else of it."""
    timing = VideoTags(source.tags.rate, source.tags.time_base, source.tags.start)
    open_writer = partial(VideoWriter, tags=timing, layout=source.layout)
    return Output(FileTarget(path), content, lambda result, _: draw(result), open_writer)


def choose_suffix(path: Path, known: tuple[str, ...]) -> str:
    """The longest that the name ends with. A folder, or a name with no suffix, gets PNG frames."""
    suffix = max((suffix for suffix in known if path.name.lower().endswith(suffix)), key=len, default=None)
    if path.is_dir() and suffix:
        raise InputError(f"{path}: there is a folder of that name")
    if path.is_dir() or not path.suffix:
        return ".png"
    if not suffix:
        raise InputError(f"{path}: cannot write {path.suffix.lower()}; use {', '.join(known)} or a folder")
    return suffix
