"""A prompt as plain data (a card), and turning its buttons into answers, for every front end."""

import getpass
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from ..errors import describe
from ..events import PromptName, decided
from ..tools.edits import Field, fields_for, parse_typed
from .prompt import Prompt

Status = Literal["accepted", "refused", "forbidden", "settled", "dead", "unknown", "silent"]
_PAGE_KEYS = ("ticket", "name", "agent", "reason", "choices", "remaining")


class Result(NamedTuple):
    """Whether an answer was accepted. `text` is a sentence for the person who gave it."""

    status: Status
    text: str
    outcome: str | None = None  # If the prompt is settled: how, and by whom.


class Card(Struct, frozen=True):
    """An open prompt as plain data, for a page, a file, a route or another process.

    The routes and `agentnotify pending --json` output it unchanged, so its names are public.
    """

    ticket: str
    name: PromptName
    agent: str | None
    tool_name: str | None
    arguments: dict[str, Any]
    reason: str
    choices: list[str] | None
    asked: str
    remaining: float | None
    session_id: str
    fields: list[Field]

    @classmethod
    def of(cls, prompt: Prompt, session_id: str) -> "Card":
        about = (prompt.agent, prompt.tool_name, prompt.shown.arguments, prompt.reason)
        choices = None if prompt.choices is None else list(prompt.choices)
        times, fields = (prompt.asked.isoformat(), prompt.remaining), fields_for(prompt.shown)
        return cls(prompt.ticket, prompt.name, *about, choices, *times, session_id, fields)

    def for_page(self) -> dict[str, Any]:
        """The card for a page. Omits `arguments`, which may be large and are also in `fields`."""
        same = {key: getattr(self, key) for key in _PAGE_KEYS}
        return {**same, "tool": self.tool_name, "fields": list(map(asdict, self.fields))}

    def for_file(self) -> dict[str, Any]:
        deadline = None if self.remaining is None else time.time() + self.remaining
        more = {"arguments": self.arguments, "asked": self.asked, "deadline": deadline}
        return {"card": self.for_page(), **more}

    @classmethod
    def from_file(cls, content: Mapping[str, Any], session_id: str) -> "Card":
        page, deadline = content["card"], content["deadline"]
        known = {key: page[key] for key in _PAGE_KEYS}
        known["remaining"] = None if deadline is None else max(0.0, deadline - time.time())
        known.update(arguments=content["arguments"], asked=content["asked"], tool_name=page["tool"])
        return cls(**known, session_id=session_id, fields=[Field(**f) for f in page["fields"]])


def outcome_of(prompt: Prompt) -> str:
    answer = prompt.answer
    return decided(answer.outcome, answer.by, answer.via) if answer else ""


def too_late(outcome: str) -> Result:
    return Result("settled", f"This prompt is already settled: {outcome}.", outcome)


def refusal_text(error: BaseException) -> str:
    """Why an answer or an edit was refused."""
    return str(error) if isinstance(error, ValueError) else describe(error)


def apply_answer(prompt: Prompt, message: Mapping[str, Any], by: str | None, via: str) -> Result:
    """Apply a button's message to a prompt. Checking an edit runs the user's hooks."""
    try:
        counted = prompt.is_open() and _apply(prompt, message, by, via)
    except BaseException as error:
        return Result("refused", refusal_text(error))
    outcome = outcome_of(prompt)
    return Result("accepted", f"{outcome}.", outcome) if counted else too_late(outcome)


def _apply(prompt: Prompt, message: Mapping[str, Any], by: str | None, via: str) -> bool:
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
