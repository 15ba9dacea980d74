"""Video files: their pictures, timing, colour tags and stereo metadata."""

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import av

from engine.errors import InputError
from engine.sources.boxes import read_movie, video_boxes
from engine.sources.damage import decode
from engine.sources.decoding import (
    as_fraction,
    frame_rate,
    is_sideways,
    open_container,
    side_data,
    to_bgr,
    video_stream,
)
from engine.sources.deep import deep_format, to_yuv
from engine.sources.layout import Image, Layout
from engine.sources.media import BEGINNING, Colour, Media, Picture, Start, VideoTags
from engine.sources.spherical import missed_layout, read_sphere

log = logging.getLogger("stereofill")

# FFmpeg's AVStereo3D begins with a packing, flags and a view.
_SIDE_BY_SIDE, _TOP_BOTTOM = 1, 2
_RIGHT_FIRST = 1
_PACKED_VIEW, _RIGHT_VIEW = 0, 2
_HDR_BOXES = b"mdcv", b"clli", b"amve"  # the mastering display, the light levels, and the light to view it in


def open_clip(path: Path, convert: Callable[[av.VideoFrame, list[int]], Image] = to_bgr) -> Media:
    """`convert` makes an array of a frame and its display matrix."""
    (first, late_start), *second = islice(decode(path), 2)
    packing, flags, view = side_data(first, "STEREO3D")[:3] or (None, 0, _PACKED_VIEW)
    matrix = side_data(first, "DISPLAYMATRIX")
    with path.open("rb") as file:
        boxes = video_boxes(read_movie(file))
    with open_container(path) as container:
        stream = video_stream(container, path)
        views = 2 if stream.name == "hevc" and second and second[0].frame.pts == first.pts is not None else 1
        if views == 1 and stream.name == "hevc" and view != _PACKED_VIEW:
            raise InputError(f"{path}: only one eye of this MV-HEVC clip decodes; export it side by side")
        rate = frame_rate(stream)
        tags = VideoTags(
            rate=rate,
            time_base=as_fraction(stream.time_base or 1 / rate),
            start=(container.start_time or 0) / av.time_base,
            colour=_colour(first),
            pixel_aspect=as_fraction(stream.sample_aspect_ratio or 1) ** (-1 if is_sideways(matrix) else 1),
            audio=path if any(sound.codec_context for sound in container.streams.audio) else None,
            sphere=read_sphere(boxes, side_data(first, "SPHERICAL")),
            deep=deep_format(first),
            colour_boxes=b"".join(boxes.get(kind, b"") for kind in _HDR_BOXES),
        )
        shuffled = container.format.name == "avi" and stream.codec_context.has_b_frames  # AVI has only decoding times
        timed = first.pts is not None and not shuffled
        first_pts = (stream.start_time if late_start else first.pts) or 0
        length = stream.frames or round((container.duration or 0) / av.time_base * rate) or None

    layout = missed_layout(boxes)
    if views == 2:
        layout = Layout(right_first=view == _RIGHT_VIEW)
    elif packing in (_SIDE_BY_SIDE, _TOP_BOTTOM):
        layout = Layout(stacked=packing == _TOP_BOTTOM, right_first=bool(flags & _RIGHT_FIRST))

    gaps: dict[int, int] = {}  # how many frames are lost from each index on

    def report(first_lost: int, count: int) -> None:
        if first_lost not in gaps:  # a clip may be read more than once
            message = "%s is damaged: frames %d to %d are lost, %d in all, and the rest keep their times"
            log.warning(message, path, first_lost + 1, first_lost + count, count)
        gaps[first_lost] = count

    def read(start: Start = BEGINNING) -> Iterator[Picture]:
        period = float(1 / rate)
        index, keyframe = keyframe_before(start) if timed and start != BEGINNING else (0, None)
        due = float((first_pts if keyframe is None else keyframe) * tags.time_base)
        for decoded in zip(*[decode(path, keyframe)] * views, strict=False):
            frames, after_damage = [each.frame for each in decoded], any(each.after_damage for each in decoded)
            if after_damage and (not timed or frames[0].pts != frames[-1].pts):
                raise InputError(f"{path}: the clip is damaged after {index} frames, and what was lost cannot be told")
            time = float(frames[0].pts * tags.time_base if timed and frames[0].pts is not None else index / rate)
            if after_damage and (lost := round((time - due) / period)) > 0:
                if start.includes(index + lost - 1, time - period):
                    report(index, lost)
                index += lost
            if start.includes(index, time):
                deep = tuple(partial(to_yuv, frame, matrix) for frame in frames if tags.deep)
                yield Picture(tuple(convert(frame, matrix) for frame in frames), index, time, period, deep=deep)
            index, due = index + 1, time + period

    @cache
    def stored() -> list[tuple[int, bool]]:
        """Each frame's timestamp and whether it is a keyframe, in the order shown."""
        with open_container(path) as container:
            packets = (packet for packet in container.demux(video_stream(container, path)) if packet.size)
            found = [(packet.pts if timed else first_pts, packet.is_keyframe) for packet in packets]
        return sorted((pts, is_key) for pts, is_key in found if pts is not None and pts >= first_pts)

    def times() -> list[float]:
        return [float(pts * tags.time_base if timed else index / rate) for index, (pts, _) in enumerate(stored())]

    def keyframe_before(start: Start) -> tuple[int, int | None]:
        """Its index and timestamp. What comes before it need not be decoded."""
        early = sum(not start.includes(index, time) for index, time in enumerate(times()))
        keyframes = [(index, pts) for index, (pts, is_key) in enumerate(stored()[: early + 1]) if is_key and index]
        return keyframes[-1] if keyframes else (0, None)

    return Media(path, read, times, length, layout, tags, lost=lambda: sum(gaps.values()))


def _colour(frame: av.VideoFrame) -> Colour:
    """The tags under which this frame looks the same once it is encoded as YUV."""
    if frame.format.is_rgb or len(frame.format.components) < 3:
        return Colour()
    return Colour(frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range)
