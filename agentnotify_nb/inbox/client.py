"""The answering side: reads open prompts, and sends answers to the processes that asked."""

import json
import secrets
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec

from ..core.errors import cause_of
from ..core.prompts.card import Card, Result, too_late
from ..core.prompts.messages import check_message
from ..diagnostics import warn_once
from ..journal.paths import Home
from . import files
from .files import SessionFolder
from .owner import GRANT_CHOICES, VIEWS

VIEWS_KEYS = ("arguments", "edits")
CHOICES_KEYS = (*VIEWS_KEYS, "rule")
TAKE_TIMEOUT = 10.0  # Seconds for the asking process to take a request.
_REPLY_TIMEOUT = 120.0  # Seconds for it to reply, which may include validating an edit.
DEAD = Result("dead", "The process that asked has ended, so the call will never run.")
_NO_REPLY = "The process that asked does not respond. Is it suspended?"
_OTHER_RELEASE = "Install the same release of agentnotify-nb there and here."


def open_prompts(skip: Collection[str] = ()) -> list[Card]:
    """The open prompts of all live sessions, oldest first, except the tickets in `skip`."""
    cards = (_card(folder, ticket) for folder, ticket in open_tickets() if ticket not in skip)
    return sorted(filter(None, cards), key=lambda card: card.asked)


def _card(folder: SessionFolder, ticket: str) -> Card | None:
    content = files.get(path := folder.open / f"{ticket}.json", folder.key())
    try:
        return Card.from_file(content, folder.session) if content else None
    except ValueError as error:
        problem = f"The prompt in {path} cannot be read ({error}), so it is not listed."
        warn_once(path, f"{problem} Answer it where the agent runs. {_OTHER_RELEASE}")
        return None


def open_tickets() -> Iterator[tuple[SessionFolder, str]]:
    for folder in SessionFolder.every(Home()):
        if (tickets := folder.tickets()) and folder.is_alive() and folder.key():
            yield from ((folder, ticket) for ticket in tickets)


def outcome_of(ticket: str) -> Result:
    """Why a ticket is not open."""
    for folder in SessionFolder.every(Home()) if files.is_ticket(ticket) else ():
        if (result := _closed(folder, ticket)) is not None:
            return result
    return Result("unknown", "No prompt has that ticket. List them with: agentnotify pending")


def session_of(ticket: str) -> str | None:
    """The session that asked, if its folder still says so."""
    for folder in SessionFolder.every(Home()) if files.is_ticket(ticket) else ():
        if any((each / f"{ticket}.json").exists() for each in (folder.open, folder.settled)):
            return folder.session
    return None


def _closed(folder: SessionFolder, ticket: str) -> Result | None:
    name = f"{ticket}.json"
    if (folder.settled / name).exists():
        content = files.get(folder.settled / name, folder.key()) or {}
        outcome = content.get("outcome")
        return too_late(outcome if isinstance(outcome, str) else "its outcome is not known")
    return DEAD if (folder.open / name).exists() and not folder.is_alive() else None


def answer(ticket: str, message: Mapping[str, Any], by: str | None, via: str) -> Result:
    """Send an answer to the process that asked, and wait for its reply."""
    reply = _request(ticket, {**message, "by": by, "via": via})
    return reply if isinstance(reply, Result) else Result("refused", "That is not an answer.")


def grant_choices(ticket: str, message: Mapping[str, Any]) -> dict[str, Any]:
    """What `card.grant_choices` gives in the process that asked, or `error`. It settles nothing."""
    return _read(ticket, GRANT_CHOICES, message)


def call_views(ticket: str, message: Mapping[str, Any]) -> dict[str, Any]:
    """Likewise for `card.call_views`."""
    return _read(ticket, VIEWS, message)


def _read(ticket: str, action: str, message: Mapping[str, Any]) -> dict[str, Any]:
    about = {key: message[key] for key in CHOICES_KEYS if key in message}
    reply = _request(ticket, {**about, "action": action})
    if not isinstance(reply, Result):
        return reply
    return {"error": _NO_REPLY if reply.status == "silent" else reply.text}


def _request(ticket: str, message: Mapping[str, Any]) -> Result | dict[str, Any]:
    if not files.is_ticket(ticket):
        return Result("unknown", "A ticket is 12 hex digits. List them with: agentnotify pending")
    folders = (f for f in SessionFolder.every(Home()) if (f.open / f"{ticket}.json").exists())
    folder = next((each for each in folders if each.is_alive()), None)
    if folder is None:
        return outcome_of(ticket)
    key, name = folder.key(), f"{secrets.token_hex(8)}.json"
    if key is None or files.get(folder.open / f"{ticket}.json", key) is None:
        tampered = f"The files in {folder.path} were changed. Answer where the agent runs."
        return _closed(folder, ticket) or Result("refused", tampered)
    try:
        _check_request(request := {**message, "ticket": ticket})
        files.put(folder.requests / name, key, request)
    except ValueError as error:
        return Result("refused", str(error))
    except OSError as error:
        return Result("refused", f"{folder.requests} cannot be written ({cause_of(error)}).")
    try:
        return _await_reply(folder, key, name, ticket)
    finally:
        files.remove(folder.requests / name)  # After Ctrl-C too.


def _check_request(request: Mapping[str, Any]) -> None:
    """The asking process sends no reply to a file that it cannot read. Raises `ValueError`."""
    check_message(request)
    if len(json.dumps(request)) > files.MAX_FILE_BYTES // 2:
        raise ValueError("That is too large to send to the process that asked. Send less.")


def _result_in(reply: Mapping[str, Any]) -> Result:
    try:
        return msgspec.convert([reply.get(name) for name in Result._fields], Result)
    except (msgspec.ValidationError, ValueError):
        problem = "The reply of the process that asked cannot be read. See: agentnotify history."
        return Result("silent", f"{problem} {_OTHER_RELEASE}")


def _await_reply(
    folder: SessionFolder, key: bytes, name: str, ticket: str
) -> Result | dict[str, Any]:
    began = time.monotonic()
    while True:
        is_alive, waited = folder.is_alive(), time.monotonic() - began
        if reply := files.get(folder.replies / name, key):
            files.remove(folder.replies / name)
            if "status" not in reply:
                return reply
            result = _result_in(reply)
            return (result.status == "settled" and _closed(folder, ticket)) or result
        closed = _closed(folder, ticket)
        if (closed or waited > TAKE_TIMEOUT) and files.remove(folder.requests / name):
            stuck = "The process that asked does not respond, so the answer was withdrawn."
            return closed or Result("silent", f"{stuck} Is it suspended?")
        if not is_alive or waited > _REPLY_TIMEOUT:
            lost = "The process that asked took the answer, but did not confirm it."
            return Result("silent", f"{lost} See: agentnotify history")
        time.sleep(0.01)
