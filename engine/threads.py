"""Doing two things at once, within one frame."""

import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

Here = TypeVar("Here")
There = TypeVar("There")
_Tasks = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


def _serve(tasks: _Tasks) -> None:
    while task := tasks.get():
        call, outcome = task
        try:
            outcome.set_result(call())
        except BaseException as error:  # raised again on the caller's thread
            outcome.set_exception(error)
        del task, call, outcome  # or a frame's buffers would be held until the next


class Helper:
    """A second thread, which lasts as long as this object.

    An executor's would survive neither a fork nor the main thread, and a new one for each frame leaks native memory.
    """

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._tasks = _Tasks()
        self._thread = Thread(target=_serve, args=(self._tasks,), name="stereofill-helper", daemon=True)
        self._thread.start()
        weakref.finalize(self, self._tasks.put, None).atexit = False

    def side_by_side(self, here: Callable[[], Here], there: Callable[[], There]) -> tuple[Here, There]:
        """Call `here` on this thread and `there` on the helper's, and wait for both."""
        if not self._thread.is_alive():  # in a forked child
            self._start()
        outcome: Future[There] = Future()
        self._tasks.put((there, outcome))
        try:
            return here(), outcome.result()
        finally:
            outcome.exception()  # which waits
