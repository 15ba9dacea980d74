"""Removal in each viewport, by an engine of its own."""

import logging
from collections import deque
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from engine.engine import StereoEngine
from engine.frame import StereoFrame
from engine.panorama.aiming import Aim
from engine.panorama.canvas import Image, Patch
from engine.panorama.viewport import Viewport
from engine.result import StereoResult

log = logging.getLogger("stereofill")

_BEYOND_THE_RIM = -24  # px of disparity, in a viewport that converges on the hole's rim


class Plan(NamedTuple):
    """What is to be removed from one frame, and through which viewports."""

    views: Sequence[Image]
    masks: Sequence[Image]
    aims: dict[int, Aim]


class _ViewportEngine(StereoEngine):
    def __init__(self, held_beside: int, **options: Any) -> None:
        super().__init__(**options)
        self._held_beside = held_beside


class ViewportEngines:
    """`options` and `held_beside` are `StereoEngine`'s. An engine whose viewport has ended serves the next."""

    def __init__(self, options: dict[str, Any], held_beside: int) -> None:
        own: dict[str, Any] = {
            "min_disparity": _BEYOND_THE_RIM,
            "max_disparity": None,
            "check_frames": False,
            "remove": (),
        }
        self._options, self._held_beside = options | own, held_beside
        self._idle: list[StereoEngine] = []
        self._busy: dict[int, StereoEngine] = {}
        self._streams: dict[int, Generator[list[Patch], None, None]] = {}

    def patches(self, plan: Plan, live: bool, coming: Callable[[], Iterator[Plan]] | None) -> dict[int, list[Patch]]:
        """Both eyes' for each aim. Offline, `coming` gives this plan and those after it."""
        self.release(but=plan.aims)
        patches = {}
        for number, aim in plan.aims.items():
            if number not in self._busy:
                self._busy[number] = self._idle.pop() if self._idle else self._new_engine()
                if coming:
                    self._streams[number] = _offline(self._busy[number], number, coming())
            if coming:
                patches[number] = next(self._streams[number])
            else:
                seen = _seen(plan, aim.viewport)
                (result,) = self._busy[number].stream([seen], live=live)
                patches[number] = _patches(aim.viewport, seen, result)
        return patches

    def release(self, but: Container[int] = ()) -> None:
        for number in [number for number in self._busy if number not in but]:
            if stream := self._streams.pop(number, None):
                stream.close()
            self._idle.append(self._busy.pop(number))
            self._idle[-1].reset()

    def close(self) -> None:
        self.release()
        while self._idle:
            self._idle.pop().close()

    def _new_engine(self) -> StereoEngine:
        """Without naming its backend, as the overview's engine has done that."""

        def is_notice(record: logging.LogRecord) -> bool:
            return record.levelno >= logging.WARNING

        log.addFilter(is_notice)
        try:
            return _ViewportEngine(self._held_beside, **self._options)
        finally:
            log.removeFilter(is_notice)


def _seen(plan: Plan, viewport: Viewport) -> StereoFrame:
    canvas, grids = viewport.canvas, viewport.grids
    (left, right), (mask, right_mask) = (
        map(canvas.sample, plan.views, grids),
        map(canvas.sample_mask, plan.masks, grids),
    )
    return StereoFrame(left, right, mask, right_mask)


def _patches(viewport: Viewport, seen: StereoFrame, result: StereoResult) -> list[Patch]:
    before, after = (seen.left, seen.right), (result.left, result.right)
    origins, relit = result.origins(), (result.shadow_mask, result.right_shadow_mask)
    return [Patch(before[eye], after[eye], origins[eye], partial(viewport.pixels, eye), relit[eye]) for eye in range(2)]


def _offline(engine: StereoEngine, number: int, plans: Iterator[Plan]) -> Generator[list[Patch], None, None]:
    begun: deque[tuple[Viewport, StereoFrame]] = deque()

    def frames() -> Iterator[StereoFrame]:
        for plan in takewhile(lambda plan: number in plan.aims, plans):
            begun.append((viewport := plan.aims[number].viewport, seen := _seen(plan, viewport)))
            yield seen

    for result in engine.stream(frames(), offline=True):
        yield _patches(*begun.popleft(), result)
