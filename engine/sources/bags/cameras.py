"""A bag's cameras, each as a recording of its own, and the rig that their `camera_info` gives."""

import logging
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from calibration import CalibrationError, Rig
from engine.input.alignment import scene_matches
from engine.input.rows import fit_rows_through
from engine.sources.bags.images import to_bgr
from engine.sources.bags.reader import Bag
from engine.sources.bags.stamps import TIMED, stamped
from engine.sources.bags.topics import choose_eyes, find_infos, is_named_rectified
from engine.sources.frames import SourceFrame
from engine.sources.media import BEGINNING, DEFAULT_RATE, NANOSECONDS, Header, Media, Picture, Start, VideoTags

log = logging.getLogger("stereofill")

_CLEARLY_BETTER = 2  # times, in how well the rows line up


class BagCameras:
    """`eyes` are a left and a right camera, or one whose pictures hold both. `raw` is as for `open_files`."""

    def __init__(self, path: Path, topics: Sequence[str] = (), raw: bool = False) -> None:
        self._bag = Bag(path)
        self._types = {name: topic.msgtype for name, topic in self._bag.topics.items()}
        self._topics = choose_eyes(path, self._types, topics, raw)
        log.info("Taking the pictures of %s", " and ".join(self._topics))
        if raw and is_named_rectified(self._topics[0]):
            log.warning("%s is named as rectified, and the calibration will rectify it again", self._topics[0])
        self.eyes = list(map(partial(_recording, self._bag), self._topics))

    def rig(self, first: SourceFrame) -> Rig | None:
        """For the pictures as they are, which the `first` frame helps to tell. A notice says why there is none."""
        infos = find_infos(self._topics, self._types)
        try:
            if len(infos) < 2:
                raise CalibrationError("it has no camera_info for each eye")
            left, right = (next(self._bag.messages(topic))[1] for topic in infos)
            rig = rectified = Rig.from_camera_info(left, right, rectified=True)
            if not is_named_rectified(self._topics[0]):
                raw = Rig.from_camera_info(left, right)
                rig = rectified if _suits_better(rectified, raw, first) else raw
        except CalibrationError as error:
            log.warning("%s gives no rig, so depth is in pixels (see --calibration): %s", self._bag.path, error)
            return None
        log.info("Taking them as %s, with the rig of their camera_info", "rectified" if rig is rectified else "raw")
        return rig


def _suits_better(rig: Rig, other: Rig, frame: SourceFrame) -> bool:
    """Converters often put rectified pictures on a topic that is called raw."""
    if (matches := scene_matches(np.stack([frame.left[..., 1], frame.right[..., 1]]))) is None:
        return False
    fit, other_fit = (fit_rows_through(each.rectification(frame.size), matches, 1) for each in (rig, other))
    return bool(fit and other_fit and fit.looks_in_line() and _CLEARLY_BETTER * fit.error() < other_fit.error())


def _recording(bag: Bag, topic: str) -> Media:
    path = Path(f"{bag.path}:{topic}")
    first = [each.stamp for each in islice(stamped(bag.messages(topic)), TIMED)]
    gaps = np.diff(np.unique(first))
    rate = Fraction(NANOSECONDS, int(np.median(gaps))).limit_denominator(1001) if gaps.size else None
    tags = VideoTags(rate or DEFAULT_RATE, start=first[0] / NANOSECONDS)

    def read(start: Start = BEGINNING) -> Iterator[Picture]:
        for index, (stamp, name, message) in enumerate(stamped(bag.messages(topic))):
            if start.includes(index, time := stamp / NANOSECONDS):
                view, grey = to_bgr(message, str(path))
                header = Header(stamp, message.header.frame_id, grey)
                yield Picture((view,), index, time, float(1 / tags.rate), name, (header,))

    listing = cache(lambda: [(stamp, name) for stamp, name, _ in stamped(bag.messages(topic))])

    def times() -> list[float]:
        return [stamp / NANOSECONDS for stamp, _ in listing()]

    def names() -> list[str]:
        return [name for _, name in listing()]

    return Media(path, read, times, bag.topics[topic].msgcount, tags=tags, names=names)
