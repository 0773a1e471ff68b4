"""Keeping a channel's URL out of libraries' logs. The user's own requests are logged as before."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGERS = [
    "httpx",
    *(f"httpcore.{name}" for name in ("connection", "http11", "http2", "proxy", "socks")),
    "apprise",
    "urllib3.connectionpool",
]
_held: ContextVar[list[logging.LogRecord] | None] = ContextVar("agentnotify_quiet", default=None)


def _is_the_users(record: logging.LogRecord) -> bool:
    held = _held.get()
    if held is not None and record.levelno >= logging.WARNING:
        held.append(record)
    return held is None


@contextmanager
def quietly() -> Iterator[list[logging.LogRecord]]:
    """Nothing is logged from this context. The warnings are kept in the list."""
    if _is_the_users not in logging.getLogger(_LOGGERS[-1]).filters:
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_is_the_users)
    held: list[logging.LogRecord] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
