"""Live frames from cameras and network streams."""

import logging
import re
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import av

from engine.errors import InputError
from engine.sources.decoding import ANY_TAGS, to_array, video_stream
from engine.sources.devices import CameraMode, read_device
from engine.sources.layout import Image, Layout
from engine.sources.masks import Masks
from engine.sources.media import DEFAULT_RATE, Picture, VideoTags
from engine.sources.pairing import pair_by_time
from engine.sources.stereo import StereoSource, stereo_frames

log = logging.getLogger("stereofill")

PATIENCE = 5.0  # seconds for which a silent stream is waited for, and a lost camera retried
_RETRY_PAUSE = 0.25
_BACKLOG = 4  # frames kept while nobody reads, as during warm-up
_LONGEST_PERIOD = 0.1  # seconds; a longer gap is a stall, and no reason to pair frames that far apart


def open_cameras(
    names: Sequence[str],
    layout: Layout | None = None,
    swap: bool = False,
    masks: Masks | None = None,
    mode: CameraMode | None = None,
) -> StereoSource:
    """Opens one camera with both eyes in its picture, or a left and a right one. A name is a number, device or URL.

    `mode` is asked of each device. A stream comes as it is sent.
    """
    layout = replace(layout or Layout(), right_first=swap)
    cameras = [Camera(name, mode or CameraMode()) for name in names]

    def close() -> None:
        for camera in cameras:
            camera.close()

    left, *right = (camera.pictures() for camera in cameras)
    try:
        frames, first = stereo_frames(pair_by_time(left, *right) if right else left, layout, masks)
    except BaseException:
        close()
        raise
    tags = VideoTags(start=None)
    return StereoSource(frames, first.size, layout, tags, live=True, ordered=swap, close=close, apart=bool(right))


def is_url(name: str) -> bool:
    return "://" in name


class Camera:
    """Captures on a thread of its own, so that a frame's time is that of its arrival, however late it is read."""

    def __init__(self, name: str, mode: CameraMode) -> None:
        self._read = partial(_read_stream, name) if is_url(name) else partial(read_device, name, mode)
        self._label = "camera " + re.sub(r"(?<=://)[^/]*@", "", name)  # without a password
        self._backlog: deque[Picture | Exception | None] = deque(maxlen=_BACKLOG)
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self._label, daemon=True)
        self._thread.start()

    def pictures(self) -> Iterator[Picture]:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._backlog)
                item = self._backlog.popleft()
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item

    def close(self) -> None:
        self._closed.set()
        self._thread.join(PATIENCE)

    def _run(self) -> None:
        try:
            self._capture()
            self._put(None)
        except Exception as error:
            self._put(error)

    def _capture(self) -> None:
        """Captures until closed or until a recording ends, and reconnects to a camera that goes away."""
        index, last, lost_at = 0, 0.0, None
        while not self._closed.is_set():
            try:
                for image in self._read():
                    now = time.monotonic()
                    period = min(now - last, _LONGEST_PERIOD) if index else float(1 / DEFAULT_RATE)
                    self._put(Picture((image,), index, now, period))
                    index, last, lost_at = index + 1, now, None
                    if self._closed.is_set():
                        break
                return
            except (OSError, av.FFmpegError) as error:
                cause = error.strerror or error
                if not index:
                    raise InputError(f"{self._label} cannot be opened: {cause}") from error
                if lost_at is None:
                    lost_at = time.monotonic()
                    log.warning("Lost %s (%s): retrying", self._label, cause)
                elif time.monotonic() - lost_at > PATIENCE:
                    message = f"{self._label} went away, and was not back after {PATIENCE:g} s: {cause}"
                    raise InputError(message) from error
                self._closed.wait(_RETRY_PAUSE)

    def _put(self, item: Picture | Exception | None) -> None:
        with self._arrived:
            self._backlog.append(item)
            self._arrived.notify()


def _read_stream(url: str) -> Iterator[Image]:
    quick_start = {"analyzeduration": "500000"}  # microseconds
    try:
        with av.open(url, timeout=PATIENCE, container_options=quick_start, **ANY_TAGS) as container:
            for frame in container.decode(video_stream(container, "the stream")):
                yield to_array(frame, [])
            if container.duration is None:  # a recording has one, and may end
                raise ConnectionError("the stream ended")
    except av.ExitError as error:  # how FFmpeg reports the timeout
        raise TimeoutError(f"the stream stalled, and sent nothing for {PATIENCE:g} s") from error
