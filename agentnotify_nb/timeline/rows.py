"""One row of the panel's list, and the text that is shown for it."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from msgspec import Struct

from ..core import events
from ..core.events import AgentEvent, level_of, signature
from ..core.outcomes import WAITING, as_words, outcome_words
from ..core.parsing import duration
from ..core.redaction.secrets import Masker
from ..core.util.text import count, shorten
from ..formatting import message_for
from .row_details.masking import masking_version
from .row_details.search import search_text
from .row_details.sections import arguments_of, sections_of, values_of

_LINE_LIMIT = 160
_MIN_ARGUMENT, _MAX_ARGUMENT = 24, 48  # Characters of each on a row's line, except for the last.
_GOOD_OUTCOMES = ("approved", "edited", "answered", "responded")
_CALL_WORDS = {"ok": "done", "error": "failed", "not_run": "not run"}


class Row(Struct, eq=False):
    """A run, a model call, a tool call, a question or a note. Its events are already redacted."""

    number: int
    parent: "Row | None"  # The row of the enclosing run.
    masker: Masker
    event: AgentEvent  # The start event, until the end event replaces it.
    began: float  # Times are in seconds since the timeline's first event.
    ended: float | None = None
    asked: float | None = None
    answered: float | None = None
    depth: int = 0
    is_open: bool = False
    waiting: bool = False
    is_paused: bool = False
    decision: events.InterventionResolved | None = None
    review: events.InterventionResolved | None = None  # The answer about a call's result.
    seconds: float | None = None
    prompts_inside: int = 0
    _cached: tuple[object, dict[str, Any]] | None = None
    _searched: tuple[object, str] | None = None

    def ancestors(self) -> Iterator["Row"]:
        row = self.parent
        while row is not None:
            yield row
            row = row.parent

    @property
    def is_agent(self) -> bool:
        return self.event.agent == getattr(self.event, "task_name", ...)

    @property
    def has_problem(self) -> bool:
        return not self.is_open and self._tone() in ("error", "warning")

    @property
    def version(self) -> object:
        """Changes whenever the row would read differently."""
        waits = self.asked, self.answered, self.prompts_inside, self.is_paused
        return self.event.id, self.is_open, waits, masking_version()

    @property
    def text(self) -> str:
        """What a filter searches: all that the row holds, not only what its line shows."""
        version = self.version
        if (searched := self._searched) is None or searched[0] != version:
            kind, title, detail = self._heading()
            line = [kind, title, self._aside(), self._status(), None if self._has_body else detail]
            values = [("", line), *values_of(self.event, self.decision, self.review)]
            searched = self._searched = version, search_text(values, self.masker)
        return searched[1]

    @property
    def _has_body(self) -> bool:
        """Whether the row's line only repeats the start of one of its sections."""
        return isinstance(self.event, events.ToolStart | events.ToolEnd | events.GenerationEnd)

    def view(self, *, details: bool = False) -> dict[str, Any]:
        """For the page and the record. Masked again, as the run may know more secrets by now."""
        version = self.version
        if (cached := self._cached) is None or cached[0] != version:
            cached = self._cached = version, self._view()
        if details and cached[1]["opens"]:
            sections = sections_of(self.event, self.decision, self.masker, self.review)
            return {**cached[1], "sections": sections}
        return cached[1]

    def _bar(self, kind: str) -> list[tuple[str, float, float | None]]:
        """The time bar's segments, later ones on top. A segment with no end extends to now."""
        whole = (kind if kind in ("model", "tool") else "run", self.began, self.ended)
        return [whole] if self.asked is None else [whole, ("wait", self.asked, self.answered)]

    def _view(self) -> dict[str, Any]:
        kind, title, detail = self._heading()
        return {
            "number": self.number,
            "depth": min(self.depth, 6),
            "kind": kind,
            "title": shorten(title, 80),
            "detail": self._line(detail),
            "aside": self._aside(),
            "streams": [getattr(self.event, "generation_id", None)]
            if self.is_open and kind == "model"
            else [],
            "status": self._status(),
            "unended": self._unended() if self.is_open else "",
            "tone": self._tone(),
            "time": "" if self.seconds is None else duration(self.seconds),
            "bar": self._bar(kind),
            "opens": any(values_of(self.event, self.decision, self.review)),
            "sections": [],
        }

    def _line(self, detail: str) -> str:
        event = self.event
        if isinstance(event, events.ToolStart | events.ToolEnd):
            return _arguments_line(arguments_of(event, self.decision), self.masker)
        masked = self.masker.mask(detail, 2 * _LINE_LIMIT)
        return first_words(masked) if self._has_body else shorten(masked, _LINE_LIMIT)

    def _aside(self) -> str:
        event = self.event
        tokens = events.tokens_of(event) if isinstance(event, events.GenerationEnd) else None
        return "" if tokens is None else count(tokens, "token")

    def _heading(self) -> tuple[str, str, str]:
        event = self.event
        if isinstance(event, events.ToolStart | events.ToolEnd):
            return "tool", event.tool_name, ""
        if isinstance(event, events.GenerationStart | events.GenerationEnd):
            return "model", event.model or "", _said(event)
        if isinstance(event, events.AgentStart | events.AgentEnd):
            return "run", event.task_name, event.task_description
        if isinstance(event, events.HumanIntervention):
            return "budget" if event.name == "budget" else "ask", "", event.reason
        if isinstance(event, events.InterventionResolved):
            about = event.question or event.tool_name or ""
            return "budget" if event.name == "budget" else "ask", "", about
        return "note", "", message_for(event, None)

    def _status(self) -> str:
        event = self.event
        if self.is_open:
            is_asking = self.waiting or self.prompts_inside
            return "paused" if self.is_paused and not is_asking else self._tone()
        if isinstance(event, events.ToolEnd):
            if self.review is not None:
                approval = f"{as_words(event.outcome)}, " if event.outcome else ""
                return approval + outcome_words("result", self.review.outcome)
            if event.outcome is None:
                return _CALL_WORDS.get(event.status, "")
            if event.outcome == "denied" and self.decision is None:
                return "denied again"
            failed = ", failed" if event.status == "error" else ""
            return f"{as_words(event.outcome)}{self._answerer()}{failed}"
        if isinstance(event, events.GenerationEnd):
            return "done" if event.error is None else "failed"
        if isinstance(event, events.AgentEnd):
            return run_status(event)
        if isinstance(event, events.InterventionResolved):
            return f"{outcome_words(event.name, event.outcome)}{self._answerer()}"
        return level_of(event) if level_of(event) in ("warning", "error") else ""

    def _unended(self) -> str:
        """An open row's status in a saved record, where nothing runs or waits any more."""
        if self.decision is not None and not self.waiting:
            return f"{as_words(self.decision.outcome)}{self._answerer()}, unfinished"
        return "unanswered" if self.waiting else "unfinished"

    def _answerer(self) -> str:
        """Who answered, unless it was the notebook's user or their own code."""
        decision = self.decision
        if decision is None or decision.via in (None, "notebook", "input box", "code", "responder"):
            return ""
        return f"{f' by {shorten(decision.by, 30)}' if decision.by else ''} via {decision.via}"

    def _tone(self) -> str:
        if self.is_open:
            is_held = self.waiting or self.prompts_inside or self.is_paused
            return "waiting" if is_held else "running"
        outcome = getattr(self.review or self.event, "outcome", None)
        if level_of(self.event) == "info" and outcome is not None:
            return "success" if outcome in _GOOD_OUTCOMES else "warning"
        return level_of(self.event)


def first_words(reply: str) -> str:
    """The start of a masked reply, on one line."""
    return shorten(" ".join(reply.split()), _LINE_LIMIT)


def _said(event: events.GenerationStart | events.GenerationEnd) -> str:
    if isinstance(event, events.GenerationStart):
        return ""
    return str(event.content or "").lstrip()


def _arguments_line(arguments: Mapping[str, Any], masker: Masker) -> str:
    """The arguments share the line, so that a long one does not hide those after it."""
    first = islice(arguments.items(), _LINE_LIMIT // len("a=1, ") + 1)
    parts = [masker.mask(signature("", {name: it})[1:-1], 2 * _LINE_LIMIT) for name, it in first]
    share = max(_MIN_ARGUMENT, min(_MAX_ARGUMENT, _LINE_LIMIT // max(len(parts), 1)))
    return shorten(
        ", ".join([*(shorten(it, share) for it in parts[:-1]), *parts[-1:]]), _LINE_LIMIT
    )


def run_status(event: events.AgentEnd) -> str:
    if event.waiting:
        return WAITING
    return "finished" if event.status == "completed" else event.status
