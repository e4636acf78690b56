"""Threads, forks and Ctrl-C."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from conformance.checks import CAN_FORK, ON_WINDOWS, assert_same, in_forked_child


def test_prediction_is_safe_from_many_threads(fitted):
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(lambda _: fitted.answers(), range(8))), [fitted.expected] * 8)


@pytest.mark.skipif(not CAN_FORK, reason="only Linux forks safely")
def test_a_child_forked_after_threaded_work_can_use_threads(fitted):
    model = fitted.refit(n_jobs=2)

    def check(say):
        assert_same(fitted.answers(model=model), fitted.expected)
        assert_same(fitted.answers(model=fitted.refit(n_jobs=2)), fitted.expected)

    in_forked_child(check)


def test_a_long_fit_releases_the_gil_and_stops_at_ctrl_c(fitted):
    """Times are of the processor, which unlike the clock's do not depend on what else is running."""
    start = 1.5

    def check(say):
        began, sent, stalls = time.process_time(), [], []

        def interrupt():
            while (now := time.process_time()) < began + start:
                time.sleep(0.01)
                stalls.append(time.process_time() - now)
            sent.append(time.process_time())
            if ON_WINDOWS:  # whose os.kill ends the process
                signal.raise_signal(signal.SIGINT)
            else:
                os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            fitted.subject.long_fit()
        cores = os.cpu_count()
        assert time.process_time() - sent[0] < cores, "the fit went on for over a second"
        assert max(stalls) < 0.5 * cores, "the fit held the GIL"

    in_forked_child(check)
