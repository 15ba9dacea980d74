"""Decodes a clip past its damaged stretches, and gives only the frames that came out whole."""

from collections.abc import Iterator
from itertools import dropwhile
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from engine.errors import InputError
from engine.sources.decoding import frame_rate, open_container, video_stream

_STATE_THEIR_DURATION = {"mov", "matroska"}  # for other containers FFmpeg estimates it
_SKIP_DAMAGE = {"matroska", "flv"}
_OVERHEAD = 128  # bytes of headers that may lie between two packets


class Decoded(NamedTuple):
    frame: av.VideoFrame
    after_damage: bool  # frames may have been lost just before this one


def decode(path: Path, keyframe: int | None = None) -> Iterator[Decoded]:
    """A clip that is cut short, or damaged to its end, gives the frames that it has and then an InputError.

    After damage nothing is given until the next keyframe. The frames in between are predicted from a wrong picture, so
    they show an object where it was before, and no longer under its mask. Decoding begins at the `keyframe` that has
    this timestamp, if one is given.
    """
    with open_container(path) as container:
        count, damaged = 0, False
        for frame in _frames(container, video_stream(container, path), keyframe):
            if frame is None or frame.is_corrupt:
                damaged = True
            elif keyframe is not None and frame.pts is not None and frame.pts < keyframe:
                continue  # it is stored after the keyframe, but predicted from frames before it
            elif frame.key_frame or not damaged:
                yield Decoded(frame, damaged)
                count, damaged = count + 1, False
        if damaged or not count:
            raise InputError(f"{path}: the clip is truncated or damaged after {count} frames")


def _frames(container: InputContainer, stream: av.VideoStream, keyframe: int | None) -> Iterator[av.VideoFrame | None]:
    """What the decoder gives, with None wherever there is a sign of damage."""
    decoder = stream.codec_context
    decoder.thread_type = "AUTO"

    def feed(packet: "av.Packet[Any] | None") -> Iterator[av.VideoFrame | None]:
        try:
            yield from stream.decode(packet)
        except MemoryError:
            raise
        except av.FFmpegError:
            yield None

    def is_early(packet: "av.Packet[Any] | None") -> bool:
        return keyframe is not None and (packet is None or packet.pts != keyframe)

    for packet in dropwhile(is_early, _packets(container, stream)):
        yield from feed(packet)  # None drains the decoder of the sound frames that it still holds
        if packet is None:
            decoder.flush_buffers()
            yield None
    yield from feed(None)


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[Any] | None"]:
    """The video's packets, with None in place of those that are corrupt or missing."""
    formats, period = set(container.format.name.split(",")), 1 / frame_rate(stream)
    skips = _SkipDetector(float(period))
    held: list[av.Packet[Any] | None] = []  # until the next packet shows that no damage began inside this one
    end = 0.0
    try:
        for packet in container.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            skipped = formats & _SKIP_DAMAGE and skips.before(packet, is_video=packet.stream is stream)
            if packet.stream is stream and packet.size:
                yield from [None] if skipped else held
                held = [None if packet.is_corrupt else packet]
    except MemoryError:
        raise
    except av.FFmpegError:
        held.append(None)
    yield from held
    stated = container.duration if formats & _STATE_THEIR_DURATION else None
    if stated and end <= stated / av.time_base - 2 * period:
        yield None


class _SkipDetector:
    """FFmpeg skips damage to Matroska and FLV in silence. That leaves a gap in the times and also in the bytes read.

    Either gap alone is harmless: a variable frame rate makes the first, and an index between two clusters the second.
    """

    def __init__(self, period: float) -> None:
        self._period = period
        self._latest = inf  # the latest video time so far
        self._position = self._read_to = self._unread = 0

    def before(self, packet: "av.Packet[Any]", is_video: bool) -> bool:
        if packet.pos is not None and packet.pos != self._position:  # packets that are laced share a position
            self._unread = max(self._unread, packet.pos - self._read_to)
            self._position = self._read_to = packet.pos
        self._read_to += packet.size
        if not is_video or packet.pts is None or packet.has_sidedata("matroska_block_additional"):  # as for alpha
            return False
        time = float(packet.pts * packet.time_base)
        skipped = self._unread > _OVERHEAD and time > self._latest + 1.5 * self._period
        self._latest, self._unread = time if self._latest == inf else max(self._latest, time), 0
        return skipped
