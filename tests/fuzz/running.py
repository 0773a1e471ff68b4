"""How much is fuzzed. `FUZZ_SCALE=200` runs that many times the examples, from a new seed."""

import functools
import os
import signal
from contextlib import contextmanager

from hypothesis import given, settings

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
CPU_SECONDS = 3  # For one example of a long run.


class TooSlow(BaseException):
    """Not an `Exception`, so that the code under test does not turn it into a refusal."""


def fuzz(examples, **strategies):
    """Like `given`. The test's fixtures are made once, for all of its examples."""

    def decorate(test):
        @functools.wraps(test)
        def limited(*args, **kwargs):
            with _cpu_limit():
                test(*args, **kwargs)

        chosen = settings(max_examples=examples * SCALE, derandomize=SCALE == 1)
        return chosen(given(**strategies)(test if SCALE == 1 else limited))

    return decorate


@contextmanager
def _cpu_limit():
    def interrupt(number, frame):
        raise TooSlow(f"One example took over {CPU_SECONDS} s of CPU.")

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
