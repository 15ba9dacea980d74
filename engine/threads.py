"""Doing two things at once, within one frame."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

Here = TypeVar("Here")
There = TypeVar("There")


def side_by_side(here: Callable[[], Here], there: Callable[[], There]) -> tuple[Here, There]:
    """Call `here` on this thread and `there` on a new one. A pool would survive neither a fork nor the main thread."""
    outcome: Future[There] = Future()

    def work() -> None:
        try:
            outcome.set_result(there())
        except BaseException as error:  # raised again on the caller's thread
            outcome.set_exception(error)

    thread = Thread(target=work, name="stereofill-helper")
    thread.start()
    try:
        result = here()
    finally:
        thread.join()
    return result, outcome.result()
