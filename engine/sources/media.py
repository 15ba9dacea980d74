"""What every reader returns: pictures, and what their file says about them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from pathlib import Path
from typing import NamedTuple, Protocol

from engine.errors import InputError
from engine.input.checks import MAX_SIDE
from engine.sources.layout import Image, Layout
from engine.sources.spherical import Sphere

DEFAULT_RATE = Fraction(30)
NANOSECONDS = 10**9  # in a second


class Header(NamedTuple):
    """What a ROS message says of its picture."""

    stamp: int  # nanoseconds
    frame_id: str
    grey: bool = False


@dataclass(frozen=True, eq=False)
class Picture:
    views: tuple[Image, ...]  # one, or two where the eyes are stored apart
    index: int  # from 0; frames that were lost to damage count too
    time: float  # seconds
    period: float  # seconds between frames, around this one
    name: str | None = None
    headers: tuple[Header, ...] = ()  # for each view of a bag
    deep: tuple[Callable[[], Image], ...] = ()  # each gives a view in 10-bit YUV, where the video has that


class Start(NamedTuple):
    """Where reading begins: at the first frame that has reached both this index and this time."""

    first: int = 0
    time: float = -inf

    def includes(self, index: int, time: float) -> bool:
        return index >= self.first and time >= self.time


BEGINNING = Start()


class Read(Protocol):
    def __call__(self, start: Start = ...) -> Iterator[Picture]: ...


@dataclass(frozen=True)
class Colour:
    """Colour tags, as FFmpeg's enumerations number them. The default is limited-range BT.709."""

    matrix: int = 1
    primaries: int = 1
    transfer: int = 1
    range: int = 1


@dataclass(frozen=True)
class VideoTags:
    """What an output takes over from the input that it is made from."""

    rate: Fraction = DEFAULT_RATE
    time_base: Fraction = Fraction(1, 90_000)
    start: float | None = 0.0  # the timestamp at which playback begins; None for that of the first frame
    colour: Colour = Colour()
    pixel_aspect: Fraction = Fraction(1)
    audio: Path | None = None  # the file that holds the sound
    stereo: bool = False  # whether metadata names the layout
    excerpt: bool = False  # whether the sound may go on after the last frame that is wanted
    sphere: Sphere | None = None  # where the pictures are not flat
    deep: str | None = None  # FFmpeg's name for the 10-bit pixel format that holds a video of more than 8 bits
    colour_boxes: bytes = b""  # an MP4's metadata for HDR
    profile: bytes | None = None  # a still's ICC profile


@dataclass(frozen=True, eq=False)
class Media:
    """One clip, folder or still, or one camera of a bag."""

    path: Path
    read: Read  # each call starts afresh
    times: Callable[[], list[float]]  # of the stored frames, in order; found without decoding them
    length: int | None  # a clip's is what its header says, and good only for showing progress
    layout: Layout | None = None  # where metadata gives one
    tags: VideoTags = VideoTags()
    stills: tuple[Path, ...] = ()  # the files of a folder or still; these have no timestamps of their own
    lost: Callable[[], int] = lambda: 0  # how many frames reading has found to be lost to damage
    names: Callable[[], list[str]] | None = None  # of its pictures, where each has one of its own


def check_size(name: object, width: int, height: int, *, eyes: int) -> None:
    """Refuses a picture that is too large to hold this many eyes."""
    if min(width, height) > MAX_SIDE or max(width, height) > eyes * MAX_SIDE:
        limit = f"{MAX_SIDE}x{MAX_SIDE}"
        raise InputError(f"{name}: {width}x{height} is beyond the limit of {limit} an eye; scale it down")
