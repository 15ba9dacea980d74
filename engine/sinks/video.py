"""Video files, either as ordinary players open them or lossless."""

import logging
from math import inf
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from engine.sinks.audio import Soundtrack
from engine.sinks.codecs import choose_codec
from engine.sinks.writers import check_same_size
from engine.sources.boxes import read_movie, with_video_boxes
from engine.sources.decoding import EXACT_COLOUR
from engine.sources.deep import from_yuv
from engine.sources.layout import Image, Layout
from engine.sources.media import VideoTags
from engine.sources.spherical import player_boxes

log = logging.getLogger("stereofill")

# So that a run that is killed loses little, every half second of video goes to the disk as a piece that plays, even
# while the sound has ended. An MP4's fragments become an ordinary file when it is closed.
_PROMPT = {"flush_packets": "1", "max_interleave_delta": "500000"}  # microseconds
_MP4 = _PROMPT | {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "500000"}
_MATROSKA = _PROMPT | {"cluster_time_limit": "500"}  # milliseconds
_CONTAINERS = {".mp4": ("mp4", _MP4), ".m4v": ("mp4", _MP4), ".mov": ("mov", _MP4), ".mkv": ("matroska", _MATROSKA)}
VIDEO_SUFFIXES = tuple(_CONTAINERS)
MP4_SUFFIXES = tuple(suffix for suffix, (_, options) in _CONTAINERS.items() if options is _MP4)

_RGB_MATRIX, _FULL_RANGE = 0, 2


class VideoWriter:
    """Takes BGR frames, or 10-bit YUV ones if `tags.deep` is set.

    `layout` is theirs, with the left eye first. It goes into the metadata if `tags` say stereo, or name a sphere.
    """

    def __init__(self, path: Path, tags: VideoTags, layout: Layout) -> None:
        container, options = _CONTAINERS[path.suffix.lower()]
        self._container = av.open(path.absolute(), "w", container, container_options=options)
        self._tags, self._lossless = tags, container == "matroska"
        self._stream = self._add_stream(layout)
        boxes = (player_boxes(layout, tags.sphere) if tags.stereo or tags.sphere else b"") + tags.colour_boxes
        self._path, self._boxes = path, b"" if self._lossless else boxes
        self._sound = Soundtrack(tags.audio, self._container, tags.start or 0) if tags.audio else None
        self._start, self._pts = tags.start, -1
        self._shape: tuple[int, ...] | None = None
        self._held: av.VideoFrame | None = None  # the latest frame, which may turn out to be the last

    def write(self, frame: Image, time: float) -> None:
        if self._shape is None:
            self._begin(frame, time)
        assert self._shape is not None and self._start is not None
        check_same_size(self._shape, frame)
        self._pts = max(round((time - self._start) / self._tags.time_base), self._pts + 1)
        converted = self._convert(frame)
        converted.pts, converted.time_base = self._pts, self._tags.time_base
        previous, self._held = self._held, converted
        if previous is not None:
            self._container.mux(self._stream.encode(previous))
        if self._sound:
            self._sound.copy_until(time - self._start + 1 / self._tags.rate)

    def close(self, whole: bool) -> None:
        with self._container:
            if self._held is None:
                return
            # A keyframe is stored last. Otherwise B-frames may follow it, and FFmpeg ends the MP4 before it is shown.
            self._held.pict_type = PictureType.I
            self._container.mux(self._stream.encode(self._held) + self._stream.encode(None))
            if self._sound:
                self._sound.copy_until(inf if whole and not self._tags.excerpt else -inf)
                self._sound.close()
        if self._boxes:
            _add_boxes(self._path, self._boxes)

    def _add_stream(self, layout: Layout) -> av.VideoStream:
        tags = self._tags
        codec = choose_codec(tags, layout, self._lossless)
        stream = self._container.add_stream(codec.name, tags.rate, codec.options, pix_fmt=codec.pixel_format)
        assert isinstance(stream, av.VideoStream)
        if tags.stereo and self._lossless and tags.pixel_aspect == 1:  # Matroska's own tag would reset the aspect
            stream.metadata["stereo_mode"] = "top_bottom" if layout.stacked else "left_right"
        encoder = stream.codec_context
        encoder.thread_type = "SLICE"  # with a thread for each frame, each core would hold frames back from the disk
        encoder.time_base = stream.time_base = tags.time_base
        encoder.sample_aspect_ratio = tags.pixel_aspect
        encoder.color_primaries, encoder.color_trc = tags.colour.primaries, tags.colour.transfer
        is_rgb = self._lossless and not tags.deep
        encoder.colorspace = _RGB_MATRIX if is_rgb else tags.colour.matrix
        encoder.color_range = _FULL_RANGE if is_rgb else tags.colour.range
        if codec.name == "libx265":
            encoder.codec_tag = "hvc1"  # the only one that Apple's players take
        return stream

    def _begin(self, frame: Image, time: float) -> None:
        self._shape, self._start = frame.shape, time if self._start is None else self._start
        height, width = size = frame.shape[:2]
        if not self._lossless:
            height, width = height + height % 2, width + width % 2
            if (height, width) != size:
                log.warning("Players need even sizes, so the video is padded to %dx%d (.mkv is exact)", width, height)
        encoder = self._stream.codec_context
        encoder.width, encoder.height = width, height

    def _convert(self, image: Image) -> av.VideoFrame:
        encoder = self._stream.codec_context
        rows, columns = encoder.height - image.shape[0], encoder.width - image.shape[1]
        if rows or columns:
            image = np.pad(image, ((0, rows), (0, columns), (0, 0)), "edge")
        assert encoder.pix_fmt
        if not self._tags.deep:
            return to_frame(image, encoder.pix_fmt, encoder.colorspace, encoder.color_range)
        frame = from_yuv(image, encoder.pix_fmt)
        frame.colorspace, frame.color_range = encoder.colorspace, encoder.color_range
        return frame


def to_frame(image: Image, pixel_format: str, matrix: int, colour_range: int) -> av.VideoFrame:
    """From BGR."""
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
    frame.colorspace = matrix  # the converted frame inherits it
    return frame.reformat(format=pixel_format, dst_color_range=colour_range, interpolation=EXACT_COLOUR, threads=1)


def _add_boxes(path: Path, boxes: bytes) -> None:
    """PyAV cannot write these. The movie box of a closed file comes last, so it grows without moving any frame."""
    with path.open("r+b") as file:
        file.write(with_video_boxes(read_movie(file), boxes))
