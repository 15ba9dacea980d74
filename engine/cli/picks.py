"""The options that pick objects: by a box, by a point, or by name."""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

from engine import StereoEngine
from engine.frame import Box
from engine.segment import AUTO
from engine.sources import Moment

_NUMBERS = {"--box": "X Y W H", "--point": "X Y"}


class Pick(NamedTuple):
    text: str  # as it was typed
    numbers: list[float]
    frame: int  # from 0
    time: float


class _AddPick(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, values: Any, _: Any = None) -> None:
        option = self.option_strings[0]
        moment = Moment.parse(values[-1][1:]) if values[-1].startswith("@") else None
        try:
            numbers = [float(value) for value in values[: -1 if moment else None]]
        except ValueError:
            numbers = []
        if len(numbers) != len(_NUMBERS[option].split()):
            usage = f"{_NUMBERS[option]}, and then perhaps a frame such as @25 or a time such as @1.5s"
            parser.error(f"{option} takes {usage}, not {' '.join(values)}")
        frame, time = moment or Moment()
        pick = Pick(" ".join([option, *values]), numbers, (frame or 1) - 1, time or 0.0)
        args.picks = [*args.picks, pick]


def add_options(add: Callable[..., argparse.Action]) -> None:
    for option, numbers in _NUMBERS.items():
        text = "follow what is here in the left view, from the first frame, or @25 or @1.5s; may be repeated"
        add(option, nargs="+", action=_AddPick, dest="picks", default=[], metavar=(numbers, "@WHEN"), help=text)
    text = "such as person car; needs the segment extra"
    add("--remove", nargs="+", action="extend", default=[], metavar="NAME", help=text)
    text = "a SAM 2 model's name or folder, or none (default: SAM 2.1 if the segment extra is installed)"
    add("--segmenter", default=AUTO, metavar="MODEL", help=text)
    add("--detector", metavar="MODEL", help="a model's name or folder, for --remove (default: DETR)")


def engine_options(args: argparse.Namespace) -> dict[str, Any]:
    segmenter = None if args.segmenter == "none" else args.segmenter
    return {"remove": args.remove, "segmenter": segmenter, "detector": args.detector or AUTO}


def add_to(stereo: StereoEngine, args: argparse.Namespace) -> dict[int, str]:
    """Returns each object's option as it was typed, by the object's number."""
    added = {}
    for text, numbers, frame, time in args.picks:
        box, point = (numbers, None) if len(numbers) == 4 else (None, numbers)
        added[stereo.add(box, point=point, frame=frame, time=time)] = text
    return added


def pick(stereo: StereoEngine, box: Box) -> int:
    """From the window, where a click is a box with no size."""
    return stereo.add(box) if box[2] else stereo.add(point=box[:2])
