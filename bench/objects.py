"""What following, and the pretrained models beside a live stream, cost: `python -m bench.objects`."""

import argparse
import time
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np

from engine import StereoEngine, StereoFrame
from engine.sources import open_files
from train.data.clips import CLIPS

_CAMERA_RATE = 60  # frames a second: more than a CPU takes, so that the engine's own rate is measured


def _to_and_fro(frames: Sequence[StereoFrame], count: int) -> Iterator[StereoFrame]:
    return islice(cycle(chain(frames, frames[-2:0:-1])), count)


def _camera(frames: Sequence[StereoFrame], seconds: float, rate: float) -> Iterator[StereoFrame]:
    start = time.perf_counter()
    for index, frame in enumerate(_to_and_fro(frames, round(seconds * rate))):
        time.sleep(max(start + index / rate - time.perf_counter(), 0))
        yield frame


def _cost_of_following(frames: Sequence[StereoFrame], box: Sequence[float]) -> None:
    """Against the very masks that the follower found, so that both have the same holes to fill. They take turns."""
    with StereoEngine() as following, StereoEngine() as given:
        following.track(box)
        spent = []
        for frame in _to_and_fro(frames, 100):
            clocks = [(time.perf_counter(), time.process_time())]
            mask = following.process(frame.left, frame.right).mask
            clocks.append((time.perf_counter(), time.process_time()))
            given.process(frame.left, frame.right, mask)
            spent.append(1e3 * np.diff([*clocks, (time.perf_counter(), time.process_time())], axis=0))
    for clock, (followed, masked) in zip(("Wall", "Processor"), np.median(spent[10:], axis=0).T, strict=True):
        print(
            f"{clock} time, p50: {masked:.1f} ms with a mask, {followed:.1f} ms followed: {followed / masked - 1:+.0%}"
        )


def _live_rate(frames: Sequence[StereoFrame], box: Sequence[float], seconds: float, **options: Any) -> float:
    with StereoEngine(**options) as engine:
        engine.add(box)
        engine.warmup(frames[0].left.shape[1::-1])
        return sum(1 for _ in engine.stream(_camera(frames, seconds, _CAMERA_RATE), live=True)) / seconds


def _time_to_remove(frames: Sequence[StereoFrame], name: str) -> float:
    """From the first frame, which the detector starts on at once."""
    waits = []
    with StereoEngine(remove=name) as engine:
        engine.warmup(frames[0].left.shape[1::-1])
        for _ in range(3):
            engine.reset()
            start = time.perf_counter()
            if not any(result.objects for result in engine.stream(_camera(frames, 30, 10), live=True)):
                raise SystemExit(f"error: no {name} was found in 30 s")
            waits.append(time.perf_counter() - start)
    return median(waits)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.objects", description=__doc__)
    parser.add_argument("--seconds", type=float, default=0, help="also run live for this long, with the segment extra")
    parser.add_argument("--video", nargs="+", type=Path, default=(), help="a clip that opens on what --remove names")
    parser.add_argument("--remove", default="person", metavar="NAME")
    args = parser.parse_args()
    clip = list(CLIPS["panning"](0, 30, (480, 640)))
    frames, box = [StereoFrame(*each.frames) for each in clip], cv2.boundingRect(clip[0].masks[0].view(np.uint8))
    _cost_of_following(frames, box)
    settings: dict[str, dict[str, Any]] = {"alone": {"segmenter": None}, "with SAM": {}}
    settings["with SAM and DETR"] = {"remove": args.remove}
    for name, options in settings.items() if args.seconds else ():
        print(f"Live, {name}: {_live_rate(frames, box, args.seconds, **options):.1f} frames a second")
    if args.video:
        wait = _time_to_remove(list(islice(open_files(args.video).frames, 30)), args.remove)
        print(f"The first {args.remove} was in view for {wait:.1f} s")


if __name__ == "__main__":
    main()
