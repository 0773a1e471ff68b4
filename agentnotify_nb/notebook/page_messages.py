"""The messages that a page may send to its panel."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ..conversation.window import MessageQuery
from ..diagnostics import warn_once
from ..timeline.window import WindowQuery

_Id = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,100}\Z")]  # It is sent back to every page.


class _Action(Struct):
    action: str


class _AboutPrompt(_Action):
    """`core/prompts/messages.py` checks the rest, and the card shows what is wrong with it."""

    ticket: str
    request: _Id | int | None = None


class _Look(Struct):
    page: _Id
    query: WindowQuery | None


class _LookAtConversation(Struct):
    page: _Id
    query: MessageQuery | None


class _Revoke(Struct):
    number: int


class _Lift(Struct):
    id: str


class _StopRun(Struct):
    run: str | None


class _Note(Struct):
    text: str
    run: _Id | None = None
    label: str = ""


_FORMS: dict[str, type[Struct]] = {
    **dict.fromkeys(("hello", "bye", "halt", "pause", "step", "resume"), _Action),
    "look": _Look,
    "conversation": _LookAtConversation,
    "revoke": _Revoke,
    "lift": _Lift,
    "stop_run": _StopRun,
    "note": _Note,
}


def is_readable(message: Any) -> bool:
    """If it is not, this says so. A page that was loaded before an upgrade may send such a one."""
    try:
        action = msgspec.convert(message, _Action).action
        if "ticket" in message:
            msgspec.convert(message, _AboutPrompt)
        if action in _FORMS:
            msgspec.convert(message, _FORMS[action])
        elif "ticket" not in message:
            raise ValueError("there is no such action")
    except (msgspec.ValidationError, ValueError) as error:
        problem = f"A message from the notebook's page was ignored ({error})."
        warn_once(is_readable, f"{problem} Reload the page.")
        return False
    return True
