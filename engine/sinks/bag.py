"""Results as a ROS bag: both views, depth, confidence and `camera_info`, with the input's stamps."""

import errno
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import numpy as np

from calibration import Rectification
from engine.result import StereoResult
from engine.sinks.depth import shown_confidence
from engine.sources.bags import is_bag_name, is_ros1_name
from engine.sources.bags.topics import CAMERA_INFO, IMAGE
from engine.sources.frames import SourceFrame
from engine.sources.layout import Image
from engine.sources.media import NANOSECONDS, Header

_NAMESPACE = "/stereofill"
_STAMP = re.compile(r"[12]\d{18}")  # a file's name that is one, in nanoseconds
_ROS2_VERSION: Final = 8  # of the format; the oldest that `rosbags` writes


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """SQLite has an error of its own for a full disk."""
    from sqlite3 import OperationalError  # which some builds of Python lack

    try:
        yield
    except OperationalError as error:
        raise OSError(errno.EIO, str(error)) from error


class BagWriter:
    """`depth` gives a result's metres, or without a rig its disparity."""

    def __init__(self, path: Path, depth: Callable[[StereoResult], Image]) -> None:
        from rosbags import rosbag1, rosbag2
        from rosbags.typesys import Stores, get_typestore

        self._path, self._depth = path, depth
        self._is_ros1 = is_ros1_name(path)
        self._types = get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.ROS2_HUMBLE)
        # `rosbags` makes what it writes itself, and for ROS 2 a folder round it. The one file is all that is needed.
        self._scratch = TemporaryDirectory(prefix=f"{path.name}.", dir=path.parent)
        self._writer: Any
        if self._is_ros1:
            self._writer = rosbag1.Writer(Path(self._scratch.name, path.name))
        else:
            storage = rosbag2.StoragePlugin["MCAP" if path.suffix.lower() == ".mcap" else "SQLITE3"]
            folder = Path(self._scratch.name, path.stem)
            self._writer = rosbag2.Writer(folder, version=_ROS2_VERSION, storage_plugin=storage)
        self._writer.open()
        self._connections: dict[str, Any] = {}
        self._count = 0

    @_as_os_errors()
    def write(self, content: tuple[StereoResult, SourceFrame], time: float) -> None:
        result, frame = content
        rig, (left, right) = result.rectification, _headers(frame, time)
        if result.swapped:
            left, right = right, left
        for eye, (name, view, header) in enumerate([("left", result.left, left), ("right", result.right, right)]):
            self._image(f"{name}/image_rect", header, view[..., 1] if header.grey else view)
            if rig:
                self._camera_info(f"{name}/camera_info", header, rig, eye)
        self._image("depth/image_rect" if rig else "disparity/image", left, self._depth(result))
        self._image("depth/confidence" if rig else "disparity/confidence", left, shown_confidence(result))
        if rig:
            self._camera_info("depth/camera_info", left, rig, 0)
        self._count += 1

    @_as_os_errors()
    def close(self, whole: bool) -> None:
        with self._scratch as folder:
            files = (file for file in Path(folder).rglob("*") if file.is_file() and is_bag_name(file))
            try:
                self._writer.close()
            finally:  # without its index it can still be mended
                next(files).replace(self._path)

    def _image(self, topic: str, header: Header, image: Image) -> None:
        encoding = "32FC1" if image.dtype == np.float32 else "mono8" if image.ndim == 2 else "bgr8"
        (height, width), data = image.shape[:2], np.ascontiguousarray(image).view(np.uint8).ravel()
        self._put(topic, IMAGE, header, height, width, encoding, 0, len(data) // height, data)

    def _camera_info(self, topic: str, header: Header, rig: Rectification, eye: int) -> None:
        """The views are rectified, so each is an ideal camera's."""
        matrix = rig.matrices[eye]
        projection = np.c_[matrix, [-eye * rig.focal * rig.baseline, 0, 0]]
        arrays = np.zeros(5), matrix.ravel(), np.eye(3).ravel(), projection.ravel()
        whole_picture = self._types.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        self._put(topic, CAMERA_INFO, header, *rig.size[::-1], "plumb_bob", *arrays, 0, 0, whole_picture)

    def _put(self, topic: str, kind: str, header: Header, *fields: object) -> None:
        """`fields` are those after the header, in the order of the message's definition."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(f"{_NAMESPACE}/{topic}", kind, typestore=self._types)
        classes: dict[str, Any] = self._types.types
        stamp = classes["builtin_interfaces/msg/Time"](*divmod(header.stamp, NANOSECONDS))
        sequence = [self._count] * self._is_ros1
        message = classes[kind](classes["std_msgs/msg/Header"](*sequence, stamp, header.frame_id), *fields)
        serialize = self._types.serialize_ros1 if self._is_ros1 else self._types.serialize_cdr
        self._writer.write(self._connections[topic], max(header.stamp, 1), serialize(message, kind))  # 0 is no time


def _headers(frame: SourceFrame, time: float) -> tuple[Header, Header]:
    if frame.headers:
        return frame.headers[0], frame.headers[-1]
    stamp = int(frame.name) if frame.name and _STAMP.fullmatch(frame.name) else max(round(time * NANOSECONDS), 0)
    return Header(stamp, "left"), Header(stamp, "right")
