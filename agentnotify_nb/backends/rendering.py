"""Renders an event for people, as parts that each channel lays out in its own format."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from itertools import groupby
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ..core import events
from ..core.errors import describe
from ..core.events import AgentEvent, Level, level_of, signature
from ..core.origin import Origin, source_and_host
from ..core.outcomes import WAITING, as_words, outcome_words, request_of, run_status
from ..core.parsing import duration
from ..core.prompts.prompt import Prompt
from ..core.util.text import visible
from .channel import Message
from .digest import Digest

CUT = "… (cut)"
NOT_WHOLE = (
    "This message does not show it whole. Before you say yes, read it in the notebook, in the "
    "inbox or with: agentnotify pending"
)
_OWN_BUTTONS = ("skip", "open")
_BLANK_LINES = re.compile(r"\n(?:[ \t]*\n){3,}")
_PLAIN_NAME = re.compile(r"[\w.-]+")
_SOURCE_LIMIT = 160
_MAX_MARKS = 4  # Accents on one letter. A taller stack is drawn over the lines around it.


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
    is_whole: bool = True  # False if a prompt's event was truncated, or lacks what is to be read.
    is_custom: bool = False  # Whether a prompt's `message` is not the default, and so may omit it.
    tool_name: str = ""
    choices: list[str] = field(default_factory=list)  # Each on one line.
    origin: list[tuple[str, str]] = field(default_factory=list)  # Where a prompt comes from.

    def fact(self, name: str) -> str:
        return dict(self.facts).get(name, "")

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
        left_out = [] if _in_brackets(self.arguments) in self.message else self.arguments
        text = "\n".join([self.text(), *(labelled(*pair) for pair in left_out)])
        if self.is_whole and size(text) <= limit:
            return self.with_origin(text, limit, size), True
        return self.with_origin(fit(f"{NOT_WHOLE}\n{text}", limit, size), limit, size), False

    def with_origin(self, text: str, limit: int, size: Callable[[str], int]) -> str:
        """Adds each line of the origin that has room, so that it never crowds out what is asked."""
        for pair in self.origin:
            if size(longer := f"{text}\n{labelled(*pair)}") <= limit:
                text = longer
        return text

    def button_labels(self, fits: Callable[[str], bool]) -> tuple[list[str], str]:
        """A label for each choice's button, and a list that the message must then show, if any.

        A label is the choice itself, unless any choice could be cut or taken for another button.
        """
        names = [*(" ".join(choice.casefold().split()) for choice in self.choices), *_OWN_BUTTONS]
        if all(names) and len(set(names)) == len(names) and all(map(fits, self.choices)):
            return self.choices, ""
        labels = [f"{number}. {choice}" for number, choice in enumerate(self.choices, 1)]
        return labels, "\n".join(labels)


def _in_brackets(arguments: list[tuple[str, str]]) -> str:
    return f"({', '.join(f'{name}={value}' for name, value in arguments)})"


def labelled(name: str, value: str) -> str:
    """Indents a value's later lines, so that they cannot be mistaken for other labels."""
    return f"{name}: {value}".replace("\n", "\n    ")


def render(message: Message) -> RenderedMessage:
    event = message.event
    facts = {"Agent": event.agent, **_facts(event)}
    error = getattr(event, "error", None)
    if isinstance(event, events.AgentEnd) and event.status != "completed":
        error = error or event.stop_reason
    rendered = RenderedMessage(
        title=_readable(" ".join(_title(event).split())),
        message=_readable(message.text),
        level=level_of(event),
        when=f"{event.timestamp:%Y-%m-%d %H:%M:%S %Z}".strip(),
        facts=[(name, _readable(str(value))) for name, value in facts.items() if value],
        cause=_readable(describe(error)) if error else "",
    )
    if isinstance(event, events.HumanIntervention):
        return _as_prompt(rendered, event, message)
    return rendered


def _as_prompt(
    rendered: RenderedMessage, event: events.HumanIntervention, message: Message
) -> RenderedMessage:
    arguments = [(_name(name), _exact(_as_json(value))) for name, value in event.arguments.items()]
    tool_name, is_custom = (
        _exact(event.tool_name or ""),
        message.text != event.format_notification(),
    )
    text = _compact(rendered.message)
    if tool_name and not is_custom:
        text = f"{request_of(event.name)}: {tool_name}{_in_brackets(arguments)}"
    return replace(
        rendered,
        message=text,
        facts=[(name, _compact(value)) for name, value in rendered.facts],
        arguments=arguments,
        is_prompt=True,
        is_whole=event.name != "result" and (not message.prompt or _matches(event, message.prompt)),
        is_custom=is_custom,
        tool_name=tool_name,
        choices=[_exact(choice) for choice in event.choices or ()],
        origin=_origin_facts(message.prompt.details.origin) if message.prompt else [],
    )


def _origin_facts(origin: Origin) -> list[tuple[str, str]]:
    source = _exact(source_and_host(origin))
    if len(source) > _SOURCE_LIMIT:  # Its end has the file's name and the host.
        source = f"…{source[1 - _SOURCE_LIMIT :]}"
    facts = {"Source": source, "Task": _exact(origin.get("task") or "")}
    return [(name, value) for name, value in facts.items() if value]


def _matches(event: events.HumanIntervention, prompt: Prompt) -> bool:
    """Whether the event has all of its prompt. Truncation or extra masking could hide a command."""
    sent = (event.tool_name, event.arguments, event.reason, list(event.choices or ()))
    asked = (prompt.tool_name, prompt.shown.arguments, prompt.reason, list(prompt.choices or ()))
    return sent == asked


def _name(name: str) -> str:
    """A model may choose an argument's name, so one that could pass for arguments is quoted."""
    return _exact(name if _PLAIN_NAME.fullmatch(name) else _as_json(name))


def _exact(text: str) -> str:
    """One line in which every character can be seen."""
    return _without_stacked_marks(visible(text)).replace("\n", "\\n")


def _compact(text: str) -> str:
    """Prose in which no run of blank lines pushes a part out of view."""

    def counted(blank: re.Match[str]) -> str:
        number = blank[0].count("\n") - 1
        return f"\n({number:,} blank lines)\n"

    return _BLANK_LINES.sub(counted, _without_stacked_marks(text))


def _without_stacked_marks(text: str) -> str:
    if text.isascii():
        return text
    parts = []
    for is_mark, group in groupby(text, lambda each: unicodedata.category(each) in ("Mn", "Me")):
        run = "".join(group)
        is_stack = is_mark and len(run) > _MAX_MARKS
        parts.append(run.encode("unicode_escape").decode() if is_stack else run)
    return "".join(parts)


def _readable(text: str) -> str:
    return visible(text.replace("\r\n", "\n"), keep_emoji=True)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _title(event: AgentEvent) -> str:
    if isinstance(event, events.AgentEnd) and event.waiting:
        return f"{WAITING.capitalize()}: {event.task_name}"
    if isinstance(event, events.AgentStart | events.AgentEnd):
        return f"{_words(event.type)}: {event.task_name}"
    if isinstance(event, events.HumanIntervention):
        about = f"{request_of(event.name).title()}: {event.tool_name}" if event.tool_name else None
        return about or ("Budget Spent" if event.name == "budget" else f"Question: {event.reason}")
    if isinstance(event, events.InterventionResolved):
        outcome = outcome_words(event.name, event.outcome).title()
        return f"{outcome}: {event.tool_name or event.question}"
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
        facts.update(Status=run_status(event.status, event.waiting))
        facts.update(Duration=duration(event.duration_seconds))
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
