"""Small ROS bags, written and read with `rosbags` directly."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

pytest.importorskip("rosbags")

from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

START, PERIOD = 1_403_636_579_763_555_584, 50_000_000  # nanoseconds
FOCAL, BASELINE = 300.0, 0.06
store = cache(get_typestore)


def image(pixels, encoding="bgr8", padding=0, big=False):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    return "Image", (*pixels.shape[:2], encoding, big, rows.shape[1], rows.ravel())


def compressed(data, format):
    return "CompressedImage", (format, np.frombuffer(data, np.uint8))


def camera_info(shape, eye, k1=0.0, focal=FOCAL, baseline=BASELINE):
    matrix = np.array([[focal, 0, (shape[1] - 1) / 2], [0, focal, (shape[0] - 1) / 2], [0, 0, 1]])
    projection = np.c_[matrix, [-eye * focal * baseline, 0, 0]]
    arrays = np.array([k1, 0, 0, 0, 0]), matrix.ravel(), np.eye(3).ravel(), projection.ravel()
    return "CameraInfo", (*shape[:2], "plumb_bob", *arrays, 0, 0)


def stereo(pairs, topic="image_raw", **info):
    """The (topic, stamp, message)s of a camera whose right eye is stamped 7 ns late."""
    return [
        (f"/stereo/{side}/{name}", START + index * PERIOD + 7 * eye, message)
        for index, pair in enumerate(pairs)
        for eye, side in enumerate(("left", "right"))
        for name, message in [(topic, image(pair[eye])), ("camera_info", camera_info(pair[eye].shape, eye, **info))]
    ]


def save_bag(path, messages, recorded=None):
    """ROS 1 for a `.bag`. Otherwise the file in a ROS 2 recording's folder. `recorded` has each one's time."""
    is_ros1 = path.suffix == ".bag"
    types = store(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    storage = rosbag2.StoragePlugin.MCAP if path.suffix == ".mcap" else rosbag2.StoragePlugin.SQLITE3
    folder, connections, classes = path.with_suffix(""), {}, types.types
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(folder, version=8, storage_plugin=storage) as writer:
        for index, (topic, stamp, (kind, fields)) in enumerate(messages):
            name = f"sensor_msgs/msg/{kind}"
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types)
            time = classes["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            header = classes["std_msgs/msg/Header"](*[0] * is_ros1, time, topic.split("/")[-2])
            region = [classes["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)] * (kind == "CameraInfo")
            data = (types.serialize_ros1 if is_ros1 else types.serialize_cdr)(
                classes[name](header, *fields, *region), name
            )
            writer.write(connections[topic], recorded[index] if recorded else stamp + 3_000_000, data)
    return path if is_ros1 else folder / path.name


def read_bag(path):
    topics = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            topics[connection.topic].append(reader.deserialize(data, connection.msgtype))
    return topics


def stamp_of(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
