"""The package's exceptions, and helpers for writing error messages.

AgentNotifyError
    ConfigError    an option, rule or hook that cannot work
    ToolDenied     a gated call was refused, or its result withheld
        Responded  a person answered in the tool's place
    Unanswered     a question got no answer and has no default
RunStopped         a BaseException: the run was stopped
"""

from collections.abc import Iterable
from difflib import get_close_matches

from .util.text import one_line
from .util.values import result_text


class AgentNotifyError(Exception):
    """Base of this package's ordinary errors."""


class ConfigError(AgentNotifyError):
    """An option, rule or hook cannot work as given."""


class ToolDenied(AgentNotifyError):
    """A gated call did not run, or its result is withheld. The text is for a model to read."""


class Responded(ToolDenied):
    """A tool did not run, as a person answered in its place. The text is that of their `value`."""

    def __init__(self, value: object) -> None:
        super().__init__(value)
        self.value = value

    def __str__(self) -> str:
        return result_text(self.value)


class Unanswered(AgentNotifyError):
    """A question ended without an answer."""


class RunStopped(BaseException):
    """The run was stopped. Not an `Exception`, so that no retry loop swallows it."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback.
        return [f"RunStopped: {one_line(str(self))}"]


class StoppedInPool(RunStopped, Exception):
    """`RunStopped` in a pool's worker. It is an `Exception`, as a pool hangs on any other error.

    See https://github.com/python/cpython/pull/101081.
    """


def describe(error: object) -> str:
    """`ValueError: text` for an exception; anything else is taken as already described."""
    if not isinstance(error, BaseException):
        return str(error)
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known word, or else all of them. It begins with a space."""
    names = sorted(known)
    if nearest := get_close_matches(word, names, n=1):
        return f" Did you mean {nearest[0]!r}?"
    return f" Choose from: {', '.join(names)}." if names else ""


def name_of(thing: object) -> str:
    """A name for the user's function or object, found without calling its `repr`."""
    return str(getattr(thing, "__qualname__", type(thing).__qualname__)).rpartition("<locals>.")[2]


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or describe(error)
