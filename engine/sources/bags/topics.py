"""Which of a bag's topics are the two eyes, and which describe them."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from os.path import commonprefix
from pathlib import Path

from engine.errors import InputError
from engine.sources.files import natural_key

IMAGE, CAMERA_INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
_IMAGES = IMAGE, "sensor_msgs/msg/CompressedImage"
_NOT_A_VIEW = re.compile(r"(?i)depth(?!ai)|disparity|confidence")
_RECTIFIED = re.compile(r"(?i)(?<![a-z])rect")
_KIND_OF_IMAGE = re.compile(r"(?i)[_/]?(image|raw|rect(ified)?|colou?r|mono|gr[ae]y|compressed)")

Types = Mapping[str, str | None]  # by topic


def is_named_rectified(topic: str) -> bool:
    return bool(_RECTIFIED.search(topic))


def choose_eyes(path: Path, types: Types, wanted: Sequence[str], raw: bool = False) -> Sequence[str]:
    """The topics that are `wanted`, or else those of the only stereo camera, by preference `raw` or rectified."""
    images = sorted((topic for topic, kind in types.items() if kind in _IMAGES), key=natural_key)
    if not images:
        raise InputError(f"{path}: the bag holds no Image or CompressedImage messages")
    by_name = {topic.lstrip("/"): topic for topic in images}
    if unknown := [topic for topic in wanted if topic.lstrip("/") not in by_name]:
        raise InputError(f"{path}: the bag has no images on {unknown[0]}; it has {', '.join(images)}")
    if wanted:
        return [by_name[topic.lstrip("/")] for topic in wanted]
    views = [topic for topic in images if not _NOT_A_VIEW.search(topic)] or images
    if len(set(map(_camera, views))) == 1:
        raise InputError(
            f"{path}: the bag holds only one camera, {views[0]}, and stereo needs two; "
            "if its pictures hold both eyes, name it with --topics"
        )
    pairs = [pair for pair in combinations(views, 2) if _are_eyes(*pair)]
    if len({tuple(map(_camera, pair)) for pair in pairs}) != 1:
        raise InputError(f"{path}: name the left and right eye with --topics, from {', '.join(views)}")
    return max(pairs, key=lambda pair: (is_named_rectified(pair[0]) != raw, *_merit(pair[0], types)))


def find_infos(eyes: Sequence[str], types: Types) -> list[str]:
    """The `camera_info` topic of each eye that has one: the nearest by name, and nearer than the other eye is."""
    infos = sorted((topic for topic, kind in types.items() if kind == CAMERA_INFO), key=len)
    nearest = [(eye, max(infos, key=partial(_common_start, eye), default="")) for eye in eyes]
    return [info for eye, info in nearest if _common_start(eye, info) > _common_start(eyes[0], eyes[-1])]


def _common_start(first: str, second: str) -> int:
    return len(commonprefix([first, second]))  # noqa: RUF071 - by letters, since `/left_image` has `/left_info`


def _camera(topic: str) -> str:
    """What a camera's raw, rectified and compressed topics have in common."""
    return _KIND_OF_IMAGE.sub("", topic)


def _are_eyes(first: str, second: str) -> bool:
    """Whether the names differ only by left and right, or by counting on, as cam0 and cam1 or infra1 and infra2 do."""
    if "left" in first.lower():
        return first.lower().replace("left", "right") == second.lower()
    keys = natural_key(first), natural_key(second)
    differences = {pair for pair in zip(*keys, strict=False) if pair[0] != pair[1]}
    return len(keys[0]) == len(keys[1]) and [isinstance(a, int) and a + 1 == b for a, b in differences] == [True]


def _merit(topic: str, types: Types) -> tuple[bool, ...]:
    """Of the forms in which one camera was recorded."""
    return not re.search("mono|gr[ae]y", topic), "color" in topic, types[topic] == IMAGE
