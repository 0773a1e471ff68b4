"""One line of the panel's list, and the words for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..core import events
from ..core.edits import as_text
from ..core.events import AgentEvent, decided, level_of, signature, spoken
from ..core.masking import Masker
from ..core.text import count, shorten
from ..delivery.styles import message_for

_SECTION_LIMIT = 2_000
_RUN_WORDS = {"completed": "finished"}
_CALL_WORDS = {"ok": "done", "error": "failed", "not_run": "not run"}


@dataclass(eq=False)
class Row:
    """A run, a model call, a tool call, a question or a note. It holds redacted events only."""

    number: int
    depth: int
    masker: Masker
    event: AgentEvent  # The latest: the start, until there is an end.
    is_open: bool = False
    waiting: bool = False
    decision: events.InterventionResolved | None = None
    seconds: float | None = None

    def view(self) -> dict[str, Any]:
        """For the page and the record. Masked again, as the run may know more secrets by now."""
        kind, title, detail = self._heading()
        sections = [
            [label, shorten(self.masker.mask(as_text(value)), _SECTION_LIMIT)]
            for label, value in self._sections()
            if value not in (None, "", {}, [], ())
        ]
        return {
            "number": self.number,
            "depth": min(self.depth, 6),
            "kind": kind,
            "title": shorten(title, 80),
            "detail": shorten(self.masker.mask(detail), 160),
            "status": self._status(),
            "tone": self._tone(),
            "time": "" if self.seconds is None else duration(self.seconds),
            "sections": sections,
        }

    def _heading(self) -> tuple[str, str, str]:
        event = self.event
        if isinstance(event, events.ToolStart | events.ToolEnd):
            return "tool", event.tool_name, signature("", event.arguments)[1:-1]
        if isinstance(event, events.GenerationStart | events.GenerationEnd):
            tokens = events.tokens_of(event) if isinstance(event, events.GenerationEnd) else None
            return "model", event.model or "", "" if tokens is None else count(tokens, "token")
        if isinstance(event, events.AgentStart | events.AgentEnd):
            return "run", event.task_name, event.task_description
        if isinstance(event, events.HumanIntervention):
            return "ask", "", event.reason
        if isinstance(event, events.InterventionResolved):
            return "ask", "", event.question or event.tool_name or ""
        return "note", "", message_for(event, None)

    def _status(self) -> str:
        event = self.event
        if self.is_open:
            return "waiting" if self.waiting else "running"
        if isinstance(event, events.ToolEnd):
            if event.outcome is None:
                return _CALL_WORDS.get(event.status, "")
            failed = ", failed" if event.status == "error" else ""
            return f"{spoken(event.outcome)}{self._answerer()}{failed}"
        if isinstance(event, events.GenerationEnd):
            return "done" if event.error is None else "failed"
        if isinstance(event, events.AgentEnd):
            return run_status(event)
        if isinstance(event, events.InterventionResolved):
            return f"{spoken(event.outcome)}{self._answerer()}"
        return level_of(event) if level_of(event) in ("warning", "error") else ""

    def _answerer(self) -> str:
        """Who it was, if not the person at this page or their own code."""
        decision = self.decision
        if decision is None or decision.via in (None, "notebook", "input box", "code", "responder"):
            return ""
        return f"{f' by {shorten(decision.by, 30)}' if decision.by else ''} via {decision.via}"

    def _tone(self) -> str:
        if self.is_open:
            return "waiting" if self.waiting else "running"
        outcome = getattr(self.event, "outcome", None)
        if level_of(self.event) == "info" and outcome is not None:
            return "success" if outcome in ("approved", "edited", "answered") else "warning"
        return level_of(self.event)

    def _sections(self) -> Iterator[tuple[str, Any]]:
        event, decision = self.event, self.decision
        if isinstance(event, events.AgentStart | events.AgentEnd):
            yield "Task", event.task_description
        if decision and decision.outcome == "edited":
            yield "Arguments before the edit", decision.arguments
        if isinstance(event, events.ToolStart | events.ToolEnd):
            yield "Arguments", event.arguments
        if decision:
            yield "Question", decision.question
            yield "Decision", decided(decision.outcome, decision.by, decision.via, decision.reason)
            yield "Answer", decision.response
        if isinstance(event, events.ToolEnd):
            yield "Reason", None if decision and decision.reason == event.reason else event.reason
            yield "Result", event.output
        elif isinstance(event, events.GenerationEnd):
            yield "Reply", event.content
            yield "Tool calls", ", ".join(_call_name(call) for call in event.tool_calls)
        elif isinstance(event, events.AgentEnd):
            yield "Result", event.result
            yield "Reason", None if event.status == "completed" else event.stop_reason
        elif self._heading()[0] == "note" and (
            len(text := self._heading()[2]) > 60 or "\n" in text
        ):
            yield "Text", text
        yield "Error", getattr(event, "error", None)


def _call_name(call: Any) -> str:
    return str(call.get("name") if isinstance(call, dict) else call)


def run_status(event: events.AgentEnd) -> str:
    return _RUN_WORDS.get(event.status, event.status)


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
