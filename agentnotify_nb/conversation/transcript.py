"""A conversation as static HTML or as text, of a bounded size."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..core.events import AgentEvent
from ..core.redaction.secrets import Masker
from ..core.util.text import one_line
from .entries import Entry, Message
from .layout import as_element, as_lines, heading_element
from .model import Conversation, in_reading_order
from .nodes import STRONG_TEXT, element, to_html
from .wording import depth_of, heading_of, wording_of

Draw = Callable[[Entry, Entry | None], str]  # Takes an entry and the one that is shown before it.

_NOTEBOOK_LIMIT = 300_000  # Bytes in a notebook file, for each of the HTML and the text.
_TEXT_LIMIT = 5_000_000
_EMPTY = "No messages or calls."


class StaticHtml:
    """Draws entries, and keeps those that it drew last, so that the next time is quick."""

    def __init__(self, *, value_limit: int, is_past: bool = False) -> None:
        self.is_past = is_past
        self._value_limit = value_limit
        self._drawn: dict[object, str] = {}

    def of(self, entries: Sequence[Entry], dropped: int, limit: int, advice: str) -> str:
        """What fits in `limit` bytes. `advice` says where to find the rest."""
        drawn: dict[object, str] = {}

        def draw(entry: Entry, previous: Entry | None) -> str:
            revision = -1 if isinstance(entry, Message) and entry.is_open else entry.revision
            key = (entry, revision, previous and previous.group, entry.masker.known, self.is_past)
            drawn[key] = html = self._drawn.get(key) or self._draw(entry, previous, limit)
            return html

        def note(left_out: int) -> str:
            words = element("i", _left_out(left_out, advice))
            return to_html(element("div", words, kind="an-muted"))

        html = "".join(_fit(entries, dropped, limit, draw, note))
        self._drawn = drawn
        return html

    def _draw(self, entry: Entry, previous: Entry | None, limit: int) -> str:
        wording = wording_of(entry, is_past=self.is_past, with_stream=False)
        html = to_html(as_element(wording, entry.masker.mask, self._value_limit))
        if _size(html) > limit // 2:  # Many arguments, or much that has to be escaped.
            start = "\n".join(as_lines(wording))[: limit // 30]
            html = to_html(element("pre", f"{start}\n… (shortened)"))
        if heading := heading_of(entry, previous):
            html = to_html(heading_element(heading)) + html
        depth = depth_of(entry)
        return f'<div style="margin-left:{16 * depth}px">{html}</div>' if depth else html


class Transcript:
    """The conversation in past events. A notebook shows it as HTML, and `str` gives it as text."""

    def __init__(self, events: Iterable[AgentEvent]) -> None:
        conversation, masker = Conversation(), Masker()
        for event in events:
            conversation.add(event, masker)
        self._entries = in_reading_order(conversation.entries())
        self._dropped = conversation.dropped

    def _text(self, limit: int) -> str:
        def note(left_out: int) -> str:
            return f"({_left_out(left_out, 'filter the history to see them')})"

        return "\n".join(_fit(self._entries, self._dropped, limit, _text, note)).strip() or _EMPTY

    def __str__(self) -> str:
        return self._text(_TEXT_LIMIT)

    def __repr__(self) -> str:
        return self._text(_NOTEBOOK_LIMIT)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        static = StaticHtml(value_limit=4_000, is_past=True)
        advice = "print it, or filter the history"
        html = static.of(self._entries, self._dropped, _NOTEBOOK_LIMIT, advice)
        style = "max-width:880px;max-height:600px;overflow:auto;overflow-wrap:anywhere;"
        style += STRONG_TEXT
        classes = "agentnotify-transcript tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}" style="{style}" tabindex="0">{html or _EMPTY}</div>'


def _text(entry: Entry, previous: Entry | None) -> str:
    lines = list(as_lines(wording_of(entry, is_past=True)))
    if heading := heading_of(entry, previous):
        lines[:0] = ["", f"== {one_line(heading)} =="]
    return "\n".join(line and "  " * depth_of(entry) + line for line in lines)


def _left_out(number: int, advice: str) -> str:
    return f"{number:,} {'entry is' if number == 1 else 'entries are'} left out here; {advice}."


def _size(text: str) -> int:
    """At least its bytes in a notebook file, where each line is a JSON string of its own."""
    return len(json.dumps(text)) + 12 * text.count("\n")


def _fit(
    entries: Sequence[Entry], dropped: int, limit: int, draw: Draw, note: Callable[[int], str]
) -> list[str]:
    """The first entry, which says what was asked, and as many of the last as fit."""
    first = [draw(entries[0], None)] if entries and not dropped else []
    room, start = limit - sum(map(_size, first)), len(entries)
    last: list[str] = []
    while start > len(first):
        text = draw(entries[start - 1], entries[start - 2] if start > 1 else None)
        if (room := room - _size(text)) < 0:
            break
        last.append(text)
        start -= 1
    if left_out := dropped + start - len(first):
        last[-1:] = [draw(entries[start], None)] if last else []  # Again, with its run's name.
        last.append(note(left_out))
    return [*first, *reversed(last)]
