"""A prompt as plain data (a card), and turning its buttons into answers, for every front end."""

import math
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct, ValidationError, convert, field, to_builtins
from msgspec.structs import asdict

from ..errors import describe
from ..events import PromptName, signature
from ..origin import unknown_origin
from ..outcomes import decided
from ..tools.edits import Field, as_text, fields_for, parse_typed
from ..util.text import encodable
from .details import Details
from .granting import Covers
from .grants import EXACT_CALL
from .messages import check_depth, check_message
from .prompt import Prompt

Status = Literal["accepted", "refused", "forbidden", "settled", "dead", "unknown", "silent"]
_ACTIONS = "The action is approve, always, deny or stop; or answer or respond, with a value."
_PAGE_KEYS = (
    *("ticket", "name", "agent", "reason", "choices", "remaining"),
    *("asks_for_secret", "can_grant", "call", *Details.__struct_fields__),
)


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
    asks_for_secret: bool = False  # Whether the answer must be hidden as it is typed.
    can_grant: bool = False  # Whether "Always allow" would grant anything.
    description: str = ""
    context: str = ""
    origin: dict[str, str | None] = field(default_factory=unknown_origin)
    default: str | None = None
    hints: str = ""
    result: Any = None  # Under review. `fields` then has this, and not the arguments.
    call: str = ""  # For a result: the call that gave it.

    @property
    def details(self) -> Details:
        return Details(self.description, self.context, self.origin, self.default, self.hints)

    @classmethod
    def of(cls, prompt: Prompt, session_id: str) -> "Card":
        about = (prompt.agent, prompt.tool_name, prompt.shown.arguments, prompt.reason)
        choices = None if prompt.choices is None else list(prompt.choices)
        times, fields = (prompt.asked.isoformat(), prompt.remaining), fields_for(prompt.editable)
        more = asdict(prompt.details)
        more.update(asks_for_secret=prompt.asks_for_secret, can_grant=prompt.can_grant)
        if prompt.result is not None:
            call = signature(prompt.tool_name or "", prompt.shown.arguments)
            more.update(result=prompt.interrupt.result, call=call)
        return cls(prompt.ticket, prompt.name, *about, choices, *times, session_id, fields, **more)

    def for_page(self) -> dict[str, Any]:
        """The card for a page. Omits `arguments`, which may be large and are also in `fields`."""
        same = {key: getattr(self, key) for key in _PAGE_KEYS}
        return {**same, "tool": self.tool_name, "fields": list(map(asdict, self.fields))}

    def for_file(self) -> dict[str, Any]:
        deadline = None if self.remaining is None else time.time() + self.remaining
        more = {"arguments": self.arguments, "asked": self.asked, "deadline": deadline}
        return {"card": self.for_page(), "result": self.result, **more}

    @classmethod
    def from_file(cls, content: Mapping[str, Any], session_id: str) -> "Card":
        """Raises `ValueError` if this release would not have written it."""
        check_depth(content)
        try:
            stored = convert(content, _CardFile)
            known = {**stored.card, **asdict(stored), "tool_name": stored.card.get("tool")}
            return convert({**known, "remaining": stored.remaining, "session_id": session_id}, cls)
        except ValidationError as error:
            raise ValueError(str(error)) from None


class _CardFile(Struct):
    card: dict[str, Any]
    arguments: dict[str, Any]
    asked: str
    deadline: float | None
    result: Any = None

    @property
    def remaining(self) -> float | None:
        if self.deadline is None or self.deadline == math.inf:
            return None
        return max(0.0, self.deadline - time.time())


def outcome_of(prompt: Prompt) -> str:
    answer = prompt.answer
    return decided(answer.outcome, answer.by, answer.via, name=prompt.name) if answer else ""


def too_late(outcome: str) -> Result:
    return Result("settled", f"This prompt is already settled: {outcome}.", outcome)


def refusal_text(error: BaseException) -> str:
    """Why an answer or an edit was refused."""
    return encodable(str(error) if isinstance(error, ValueError) else describe(error))


def apply_answer(prompt: Prompt, message: Mapping[str, Any], by: str | None, via: str) -> Result:
    """Apply a button's message to a prompt. Checking an edit runs the user's hooks."""
    try:
        counted = prompt.is_open() and _apply(prompt, message, by, via)
    except BaseException as error:
        return Result("refused", refusal_text(error))
    outcome = outcome_of(prompt)
    return Result("accepted", f"{outcome}.", outcome) if counted else too_late(outcome)


def _apply(prompt: Prompt, message: Mapping[str, Any], by: str | None, via: str) -> bool:
    check_message(message)
    interrupt, action = prompt.interrupt, message.get("action")
    if action in ("approve", "always"):
        grant, always = _covers(message), action == "always" or message.get("covers") == "tool"
        more = {"keep": message.get("keep") or "session", "reason": message.get("reason", "")}
        changes = _changes(prompt, message)
        return interrupt.approve(changes, always, grant=grant, **more, by=by, via=via)
    if action == "deny":
        return interrupt.deny(message.get("reason", ""), by=by, via=via)
    if action == "stop":
        return interrupt.stop(message.get("reason", ""), by=by, via=via)
    if action == "answer" and "value" in message:
        return answer_typed(prompt, message["value"], by, via)
    if action == "respond" and "value" in message:
        return interrupt.respond(message["value"], by=by, via=via)
    raise ValueError(_ACTIONS)


def answer_typed(prompt: Prompt, value: Any, by: str | None, via: str) -> bool:
    """Answer a question with what a person typed or chose. Typing nothing takes its default."""
    if value == "" and prompt.details.default is not None and "" not in (prompt.choices or ()):
        return prompt.settle_with_default(by, via)
    return prompt.interrupt.answer(value, by=by, via=via)


def _changes(prompt: Prompt, message: Mapping[str, Any]) -> dict[str, Any]:
    typed = {name: str(text) for name, text in message.get("edits") or ()}
    changes = {**(message.get("arguments") or {}), **parse_typed(typed, prompt.editable)}
    check_depth(changes)
    return changes


def _covers(message: Mapping[str, Any]) -> Covers:
    covers, rule = message.get("covers"), message.get("rule")
    if covers in (None, "rule") and isinstance(rule, str):
        return rule
    if rule is None and covers in (None, "exact", "tool"):
        return EXACT_CALL if covers == "exact" else None
    raise ValueError('covers is "exact", "tool", or "rule" with the rule as text.')


def grant_choices(prompt: Prompt, message: Mapping[str, Any]) -> dict[str, Any]:
    """`GrantChoices` as plain data, for the call with the message's edits and `rule`; or `error`.

    They are worked out on request, as that may load a parser or wait for another process.
    """
    try:
        check_message(message)
        if prompt.granting is None or prompt.check_edit is None or not prompt.can_grant:
            raise ValueError("No grant can answer this prompt.")
        changes = _changes(prompt, message)
        edit = prompt.check_edit(changes) if changes else None
        return dict(to_builtins(prompt.granting.choices(edit, message.get("rule"))))
    except Exception as error:
        return {"error": refusal_text(error)}


def call_views(prompt: Prompt, message: Mapping[str, Any]) -> dict[str, Any]:
    """The views of the call with the message's edits, as plain data; or `error`."""
    try:
        check_message(message)
        if (views := prompt.views) is None:
            raise ValueError("Only a tool call that is waiting has views.")
        return views(_changes(prompt, message))
    except Exception as error:
        return {"error": refusal_text(error)}


def revealed(prompt: Prompt, message: Mapping[str, Any]) -> dict[str, Any]:
    """The `text` of the argument that the message names, with nothing masked; or `error`."""
    try:
        check_message(message)
        return {"text": as_text(prompt.reveal(str(message.get("name"))))}
    except Exception as error:
        return {"error": refusal_text(error)}


def may_wait(message: Mapping[str, Any]) -> bool:
    """Whether applying it may run the user's hooks, write a file or wait for another process."""
    keys = ("edits", "arguments", "covers", "rule")
    return message.get("action") in ("always", "respond") or any(map(message.get, keys))
