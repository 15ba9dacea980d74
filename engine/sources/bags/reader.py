"""A bag's topics and messages, through `rosbags`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import InputError
from engine.sources.files import list_files
from engine.sources.stills import STILL_SUFFIXES

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader

BAG_SUFFIXES = ".bag", ".mcap", ".db3"
_ROS2_FILES = ".mcap", ".db3", ".zstd"


def is_bag_name(path: Path) -> bool:
    return path.suffix.lower() in BAG_SUFFIXES


def is_ros1_name(path: Path) -> bool:
    return path.suffix.lower() == ".bag"


def is_bag(path: Path) -> bool:
    """A file, or a ROS 2 recording's folder."""
    if path.is_dir():
        return bool(list_files(path, _ROS2_FILES)) and not list_files(path, STILL_SUFFIXES)
    return is_bag_name(path)


def require_rosbags(path: Path) -> None:
    if find_spec("rosbags") is None:
        raise InputError(f"{path}: a ROS bag needs the `ros` extra: pip install 'stereofill[ros]'")


class Bag:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if is_bag_name(path) and not path.suffix.islower():  # which is how `rosbags` tells the format
            raise InputError(f"{path}: a bag is read only with its suffix in lower case; rename it")
        require_rosbags(path)
        from rosbags.typesys import Stores, get_typestore

        self.path = path
        self._types = get_typestore(Stores.ROS2_HUMBLE)  # older ROS 2 bags hold no definitions
        with self._open() as reader:
            self.topics = {name: topic for name, topic in reader.topics.items() if topic.msgcount}

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        """Each message, with the time in nanoseconds at which it was recorded. Any number may be read at once."""
        with self._open() as reader:
            for connection, recorded, data in reader.messages(reader.topics[topic].connections):
                yield recorded, reader.deserialize(data, connection.msgtype)

    @contextmanager
    def _open(self) -> Iterator["AnyReader"]:
        from rosbags.highlevel import AnyReader

        try:
            with AnyReader([self.path], default_typestore=self._types) as reader:
                yield reader
        except (MemoryError, PermissionError):
            raise
        except Exception as error:  # damage shows as the error of whichever parser or decompressor meets it
            mend = "rosbag reindex" if is_ros1_name(self.path) else "mcap recover` or `ros2 bag reindex"
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise InputError(f"{self.path}: the bag is truncated or damaged ({cause}); try `{mend}`") from error
