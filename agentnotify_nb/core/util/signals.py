"""Telling an error of the user's signal handler, such as a timeout, from a fault of ours."""

import signal
import traceback


def raise_if_from_signal_handler(error: BaseException) -> None:
    """Such an error can surface at any line, so code that hides its own faults calls this."""
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    functions = [getattr(each, "func", each) for each in handlers]  # A `partial` has `func`.
    codes = {getattr(each, "__code__", None) for each in functions}
    if any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__)):
        raise error
