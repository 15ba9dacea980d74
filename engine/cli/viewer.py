"""Running the engine in front of the user, who may choose what it removes."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, suppress

from engine import StereoEngine, StereoResult
from engine.cli.picks import pick
from engine.cli.window import Closed, Window
from engine.frame import Box
from engine.sinks.views import View
from engine.sources import StereoSource

_RATE_FRAMES = 30  # over which the frame rate is averaged
_REDRAW_MS = 30  # while a picture stands still
_LONGEST_PAUSE = 1.0  # seconds; a longer gap in a clip is skipped


def watch(stereo: StereoEngine, source: StereoSource, view: View) -> Iterator[StereoResult]:
    """The results to keep, shown as they come. Raises `Closed` if the user quits before the last."""
    with closing(Window(view)) as window:
        yield from (_edit if source.still else _play)(stereo, source, window)


def _play(stereo: StereoEngine, source: StereoSource, window: Window) -> Iterator[StereoResult]:
    """A recording plays no faster than it was filmed, so that there is time to pick an object."""
    shown = deque([time.perf_counter()], maxlen=_RATE_FRAMES + 1)
    previous: float | None = None
    for result in stereo.stream(source.frames, live=source.live):
        yield result
        if not source.live and previous is not None:
            due = shown[-1] + min((result.timestamp or 0) - previous, _LONGEST_PAUSE)
            time.sleep(max(due - time.perf_counter(), 0))
        previous = result.timestamp
        shown.append(time.perf_counter())
        window.show(result, f"{(len(shown) - 1) / (shown[-1] - shown[0]):.1f} frames a second   {_status(result)}")
        window.refresh()
        while window.requests:
            dropped, picked = _meaning(window.requests.popleft(), result)
            for number in dropped:
                stereo.drop(number)
            if picked:
                pick(stereo, picked)


def _edit(stereo: StereoEngine, source: StereoSource, window: Window) -> Iterator[StereoResult]:
    """A still stays up, and is processed afresh for each pick. What is showing when the user quits is kept."""
    frames, boxes = list(source.frames), dict[int, Box]()
    with suppress(Closed):
        while True:
            (result,) = stereo.stream(frames)
            window.show(result, _status(result))
            while not window.requests:
                window.refresh(_REDRAW_MS)
            dropped, picked = _meaning(window.requests.popleft(), result)
            kept = [
                boxes.get(number, thing.box)
                for number, thing in result.objects.items()
                if not (thing.name or number in dropped)
            ]
            stereo.reset()
            boxes = {pick(stereo, box): box for box in (*kept, picked) if box}
    yield result


def _meaning(request: Box | None, result: StereoResult) -> tuple[list[int], Box | None]:
    """The objects to let go, and what to pick. A click on what has been removed lets the nearest object go."""
    if request is None:
        return list(result.objects), None
    x, y, width, _ = request
    boxes = {number: thing.box for number, thing in result.objects.items() if thing.box}
    if width or not boxes or not result.mask[int(y), int(x)]:
        return [], request

    def remoteness(number: int) -> float:
        left, top, width, height = boxes[number]
        return max(abs(x - left - width / 2) / (width + 1), abs(y - top - height / 2) / (height + 1))

    return [min(boxes, key=remoteness)], None


def _status(result: StereoResult) -> str:
    states = Counter(thing.state for thing in result.objects.values())
    return "   ".join([f"latency {result.latency_ms:.0f} ms", *(f"{count} {state}" for state, count in states.items())])
