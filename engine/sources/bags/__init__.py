"""ROS 1 and ROS 2 bags. Only opening one needs the `ros` extra."""

from engine.sources.bags.cameras import BagCameras
from engine.sources.bags.reader import BAG_SUFFIXES, is_bag, is_bag_name, is_ros1_name, require_rosbags

__all__ = ["BAG_SUFFIXES", "BagCameras", "is_bag", "is_bag_name", "is_ros1_name", "require_rosbags"]
