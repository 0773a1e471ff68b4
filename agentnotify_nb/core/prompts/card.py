"""A prompt as a card, and a card's buttons as answers. The same for every surface."""

import getpass
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec.structs import asdict

from ..errors import describe
from ..events import decided
from ..tools.edits import fields_for, parse_typed
from .prompt import Prompt

Status = Literal["accepted", "refused", "forbidden", "settled", "dead", "unknown", "silent"]


class Result(NamedTuple):
    """What became of an answer. `text` is a sentence for the person who gave it."""

    status: Status
    text: str
    outcome: str | None = None  # If the prompt is settled: how, and by whom.


def card_for(prompt: Prompt) -> dict[str, Any]:
    return {
        "ticket": prompt.ticket,
        "name": prompt.name,
        "agent": prompt.agent,
        "tool": prompt.tool_name,
        "reason": prompt.reason,
        "fields": [asdict(field) for field in fields_for(prompt.shown)],
        "choices": None if prompt.choices is None else list(prompt.choices),
        "remaining": prompt.remaining,
    }


def outcome_of(prompt: Prompt) -> str:
    answer = prompt.answer
    return decided(answer.outcome, answer.by, answer.via) if answer else ""


def too_late(outcome: str) -> Result:
    return Result("settled", f"This prompt is already settled: {outcome}.", outcome)


def press(prompt: Prompt, message: Mapping[str, Any], by: str | None, via: str) -> Result:
    """Do what a button says. Checking an edit runs the user's hooks."""
    try:
        counted = prompt.is_open() and _press(prompt, message, by, via)
    except BaseException as error:
        return Result("refused", str(error) if isinstance(error, ValueError) else describe(error))
    outcome = outcome_of(prompt)
    return Result("accepted", f"{outcome}.", outcome) if counted else too_late(outcome)


def _press(prompt: Prompt, message: Mapping[str, Any], by: str | None, via: str) -> bool:
    interrupt, action = prompt.interrupt, message.get("action")
    if action in ("approve", "always"):
        typed = {name: str(text) for name, text in message.get("edits") or ()}
        changes = {**(message.get("arguments") or {}), **parse_typed(typed, prompt.shown)}
        return interrupt.approve(changes, action == "always", by=by, via=via)
    if action == "deny":
        return interrupt.deny(message.get("reason", ""), by=by, via=via)
    if action == "stop":
        return interrupt.stop(message.get("reason", ""), by=by, via=via)
    if action == "answer" and "value" in message:
        return interrupt.answer(message["value"], by=by, via=via)
    raise ValueError("The action is approve, always, deny, stop, or answer with a value.")


def has_edits(message: Mapping[str, Any]) -> bool:
    return bool(message.get("edits") or message.get("arguments"))


def user_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
