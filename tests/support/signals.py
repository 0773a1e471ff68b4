"""Make an interrupt arrive.

CPython leaves a signal pending if it lands just as the main thread starts to block, as in `join()`,
or on a thread that is just starting. A test can be that quick, on a busy machine. Any later signal
with a handler ends the block, and the first is then handled, once.
"""

import atexit
import signal

# For a kernel, whose client sends this signal after an interrupt.
HEAR_NUDGES = "import signal; signal.signal(signal.SIGURG, lambda *_: None)"


def keep_nudging():
    """For a script that interrupts itself."""
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    # At exit Python drops its handlers, and this signal would then end the process.
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)
