"""Which encoder a video gets, and how it is set."""

from typing import NamedTuple

from engine.sources.deep import QUARTER_CHROMA
from engine.sources.layout import Layout
from engine.sources.media import VideoTags

_SLOW = 15  # frames a second, below which the dozen frames that an encoder looks ahead are too much to lose


class Codec(NamedTuple):
    name: str
    pixel_format: str
    options: dict[str, str]


def choose_codec(tags: VideoTags, layout: Layout, lossless: bool) -> Codec:
    """One that ordinary players open, unless it is to be `lossless`. In 10 bits they open HEVC, but not H.264."""
    live = tags.start is None  # and its frames come only as fast as the engine takes them
    options = {"tune": "zerolatency"} if live or tags.rate < _SLOW else {}
    if tags.deep and lossless:
        return Codec("ffv1", tags.deep, {"level": "3"})
    if tags.deep:
        # With B-frames, x265 gives a clip of one or two frames decoding times that an MP4 cannot hold.
        options |= {"crf": "14", "preset": "ultrafast", "x265-params": "log-level=none:bframes=0"}
        return Codec("libx265", QUARTER_CHROMA, options)
    if tags.stereo:
        options["x264-params"] = f"frame-packing={4 if layout.stacked else 3}"
    if lossless:
        return Codec("libx264rgb", "bgr24", options | {"qp": "0", "preset": "ultrafast"})
    return Codec("libx264", "yuv420p", options | {"crf": "18", "preset": "veryfast"})
