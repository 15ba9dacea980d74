"""Video frames from PyAV, as upright arrays."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Interpolation

from engine.errors import InputError
from engine.sources.layout import Image
from engine.sources.media import DEFAULT_RATE, check_size

# By default swscale truncates, and a trip to BGR and back darkens the picture by two levels.
_FULL_CHROMA, _ACCURATE_ROUNDING = 0x6000, 0x40000  # named only from PyAV 18, which Python 3.10 cannot have
EXACT_COLOUR = int(Interpolation.AREA) | _FULL_CHROMA | _ACCURATE_ROUNDING
_NEW_SIDE_DATA = range(28, 32)  # LCEVC, view id, reference displays, EXIF: PyAV 17 raises on meeting these
# Makes FFmpeg read an AVI by its index. Otherwise it counts the frames it finds, so damage shifts all later times.
_BY_INDEX = {"fflags": "+sortdts"}
# PyAV releases that have this option refuse a file whose tags are not UTF-8 without it. Later ones always accept it.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if hasattr(InputContainer, "metadata_errors") else {}


def open_container(path: Path) -> InputContainer:
    try:
        # A relative `12:30.mp4` would name a protocol.
        return av.open(path.absolute(), container_options=_BY_INDEX, **ANY_TAGS)
    except MemoryError:
        raise
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "unreadable: truncated, damaged or not a video"
        raise InputError(f"{path}: {cause}") from error


def video_stream(container: InputContainer, name: object) -> av.VideoStream:
    """The main video stream, set to decode every view that it holds."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams or streams[0].codec_context is None:
        raise InputError(f"{name}: holds no video that can be decoded")
    decoder = streams[0].codec_context
    check_size(name, decoder.width, decoder.height, eyes=2)
    if decoder.name == "hevc":
        decoder.options = {"view_ids": "-1"}
    return streams[0]


def frame_rate(stream: av.VideoStream) -> Fraction:
    return as_fraction(stream.guessed_rate or DEFAULT_RATE)


def as_fraction(ratio: "av.AVRational | Fraction | int") -> Fraction:
    """Newer releases of PyAV have a class of their own for ratios."""
    return Fraction(ratio.numerator, ratio.denominator)


def side_data(frame: av.VideoFrame, kind: str) -> list[int]:
    """The 32-bit fields of one kind of side data; none where the frame lacks it."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1))
    deletions = (graph.add("sidedata", f"mode=delete:type={new}") for new in _NEW_SIDE_DATA)
    graph.link_nodes(source, *deletions, graph.add("buffersink")).configure()
    graph.vpush(frame)
    data = graph.vpull().side_data.get(kind)
    return np.frombuffer(bytes(data), np.int32).tolist() if data else []


def to_array(frame: av.VideoFrame, display_matrix: list[int], pixel_format: str = "bgr24") -> Image:
    """The frame as a player shows it: converted by its colour tags, and turned or mirrored by the display matrix."""
    return upright(frame.to_ndarray(format=pixel_format, interpolation=EXACT_COLOUR, threads=1), display_matrix)


def upright(image: Image, display_matrix: list[int]) -> Image:
    if not display_matrix:
        return image
    across, down = display_matrix[0], display_matrix[4]
    if is_sideways(display_matrix):
        image, across, down = image.swapaxes(0, 1), display_matrix[3], display_matrix[1]
    return np.ascontiguousarray(image[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])


def to_bgr(frame: av.VideoFrame, display_matrix: list[int]) -> Image:
    """uint8, except that 16-bit grey and RGB stay uint16: they may hold a sensor's raw levels."""
    if frame.format.name.startswith("gray16"):
        return np.dstack([to_array(frame, display_matrix, "gray16le")] * 3)
    if frame.format.is_rgb and frame.format.components[0].bits == 16:
        return np.ascontiguousarray(to_array(frame, display_matrix, "rgb48le")[..., ::-1])
    return to_array(frame, display_matrix)


def is_sideways(display_matrix: list[int]) -> bool:
    return bool(display_matrix) and abs(display_matrix[1]) > abs(display_matrix[0])
