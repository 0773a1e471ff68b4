"""Renders an event for people, as parts that each channel lays out in its own format."""

import json
from bisect import bisect_right
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from ..core import events
from ..core.errors import describe
from ..core.events import AgentEvent, Level, as_words, level_of, signature
from ..core.parsing import duration
from ..core.util.text import visible
from .channel import Message
from .digest import Digest

CUT = "… (cut)"
NOT_WHOLE = (
    "This message does not show it whole. Before you say yes, read it in the notebook, in the "
    "inbox or with: agentnotify pending"
)


class RenderedMessage(Struct, frozen=True):
    """All the text is plain and untrusted, as an agent may have written it."""

    title: str  # One line.
    message: str
    level: Level
    when: str
    facts: list[tuple[str, str]]
    cause: str = ""
    arguments: list[tuple[str, str]] = field(default_factory=list)
    is_prompt: bool = False
    is_whole: bool = True  # False if a prompt's event was truncated or lacks the arguments.

    def details(self) -> list[tuple[str, str]]:
        return [*self.facts, ("Cause", self.cause)] if self.cause else self.facts

    def text(self) -> str:
        """The message, followed by the details that it does not already contain."""
        more = (pair for pair in self.details() if pair[1] not in f"{self.title} {self.message}")
        return "\n".join([self.message, *(labelled(*pair) for pair in more)]).strip()

    def text_within(self, limit: int, size: Callable[[str], int] = len) -> tuple[str, bool]:
        """`text()` cut to `limit`, and whether it shows enough for a person to approve."""
        if not self.is_prompt:
            return fit(self.text(), limit, size), False
        call = f"({', '.join(f'{name}={value}' for name, value in self.arguments)})"
        left_out = [] if call in self.message else self.arguments
        text = "\n".join([self.text(), *(labelled(*pair) for pair in left_out)])
        if self.is_whole and size(text) <= limit:
            return text, True
        return fit(f"{NOT_WHOLE}\n{text}", limit, size), False


def labelled(name: str, value: str) -> str:
    """Indents a value's later lines, so that they cannot be mistaken for other labels."""
    return f"{name}: {value}".replace("\n", "\n    ")


def render(message: Message) -> RenderedMessage:
    event = message.event
    facts = {"Agent": event.agent, **_facts(event)}
    error = getattr(event, "error", None)
    if isinstance(event, events.AgentEnd) and event.status != "completed":
        error = error or event.stop_reason
    arguments = event.arguments if isinstance(event, events.HumanIntervention) else {}
    return RenderedMessage(
        title=_readable(" ".join(_title(event).split())),
        message=_readable(message.text),
        level=level_of(event),
        when=f"{event.timestamp:%Y-%m-%d %H:%M:%S %Z}".strip(),
        facts=[(name, _readable(str(value))) for name, value in facts.items() if value],
        cause=_readable(describe(error)) if error else "",
        arguments=[(visible(name), visible(_as_json(value))) for name, value in arguments.items()],
        is_prompt=isinstance(event, events.HumanIntervention),
        is_whole=_is_whole(message),
    )


def _is_whole(message: Message) -> bool:
    """Whether the event matches its prompt. Truncation or extra masking could hide a command."""
    event, prompt = message.event, message.prompt
    if prompt is None or not isinstance(event, events.HumanIntervention):
        return True
    in_event = (event.arguments, event.reason, list(event.choices or ()))
    return in_event == (prompt.shown.arguments, prompt.reason, list(prompt.choices or ()))


def _readable(text: str) -> str:
    return visible(text.replace("\r\n", "\n"), keep_emoji=True)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _title(event: AgentEvent) -> str:
    if isinstance(event, events.AgentStart | events.AgentEnd):
        return f"{_words(event.type)}: {event.task_name}"
    if isinstance(event, events.HumanIntervention):
        about = f"Approval Needed: {event.tool_name}" if event.tool_name else None
        return about or ("Budget Spent" if event.name == "budget" else f"Question: {event.reason}")
    if isinstance(event, events.InterventionResolved):
        return f"{_words(event.outcome)}: {event.tool_name or event.question}"
    about = getattr(event, "tool_name", None) or event.agent
    about = event.headline if isinstance(event, Digest) else about
    return f"{_words(event.type)}: {about}" if about else _words(event.type)


def _words(name: str) -> str:
    return as_words(name).title()


def _facts(event: AgentEvent) -> dict[str, object]:
    facts: dict[str, object] = {}
    if isinstance(event, events.AgentStart | events.AgentEnd):
        facts.update(Task=event.task_name, Description=event.task_description)
    if isinstance(event, events.AgentEnd):
        facts.update(Status=event.status, Duration=duration(event.duration_seconds))
        facts.update(Steps=event.steps, Tokens=event.tokens and f"{event.tokens:,}")
        facts.update(Denials=event.denials)
    elif isinstance(event, events.HumanIntervention):
        facts.update(Why=event.tool_name and event.reason, Ticket=event.ticket)
        facts.update(Question=not event.tool_name and event.reason)
    elif isinstance(event, events.InterventionResolved):
        given = event.edited_arguments or event.arguments
        facts.update(Call=event.tool_name and given and signature(event.tool_name, given))
        facts.update(Answer=None if event.response is None else _as_json(event.response))
        facts.update(By=event.by, Via=event.via, Ticket=event.ticket)
    elif isinstance(event, events.ToolEnd):
        facts.update(Status=as_words(event.status), Reason=event.reason)
    return facts


def fit(text: str, limit: int, size: Callable[[str], int] = len) -> str:
    """The longest prefix of `text`, marked if cut, whose `size` is within the limit."""
    if size(text) <= limit:
        return text
    lengths = range(1, min(len(text), limit) + 1)
    longest = bisect_right(lengths, limit, key=lambda length: size(text[:length] + CUT))
    return text[:longest] + CUT
