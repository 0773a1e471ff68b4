"""The package's own warnings. They go to stderr, as a `warnings` filter could make them raise."""

import sys
from contextlib import suppress

from .core.redaction.secrets import Masker
from .core.util.text import one_line, shorten

_warned: set[object] = set()


def warning_line(text: str, unmasked: str = "") -> str:
    return f"agentnotify: {one_line(shorten(Masker().mask(text), 1000))}{unmasked}\n"


def warn(text: str, unmasked: str = "") -> None:
    with suppress(Exception):  # stderr may be closed, or None.
        sys.stderr.write(warning_line(text, unmasked))
        sys.stderr.flush()


def warn_once(key: object, text: str) -> None:
    if key not in _warned:
        _warned.add(key)
        warn(text)
