import threading

import pytest

from engine.threads import Helper


def test_one_other_thread_does_the_work_and_ends_with_its_helper():
    helper = Helper()
    (here, there), again = (helper.side_by_side(threading.current_thread, threading.current_thread) for _ in range(2))
    assert here is threading.current_thread() and there is not here and again == (here, there)
    del helper
    there.join(5)
    assert not there.is_alive()


def test_an_error_on_either_side_comes_after_both_have_finished():
    helper, failed, done = Helper(), threading.Event(), []
    with pytest.raises(ZeroDivisionError):
        helper.side_by_side(lambda: (failed.set(), 1 / 0), lambda: done.append(failed.wait()))
    with pytest.raises(ZeroDivisionError):
        helper.side_by_side(lambda: done.append(True), lambda: 1 / 0)
    assert done == [True, True]
