"""One row of the saved record, as HTML and as text.

Styles are inline and optional, since GitHub and untrusted notebooks strip them, and colours are
inherited, so that any theme reads. An agent's text goes inside `code` or `pre`, which MathJax
leaves alone.
"""

import json
from html import escape
from typing import Any

from ...core.util.text import one_line, shorten, visible
from ...journal.history.deciding_rule import BLOCKED, LABELS
from .changes import Part, first_parts
from .sections import CHANGES, DECISION, RESPONSE, cut

View = dict[str, Any]

MUTED = "opacity:.8"
# Not the theme's variables, which an untrusted notebook strips. These show on light and dark.
_COLOURS = {"success": "#43a047", "warning": "#f57c00", "error": "#e53935"}
_BARS = {"model": "#2196f3", "tool": "#43a047", "wait": "#f57c00", "run": "#9e9e9e"}
_DOT = "display:inline-block;border-radius:4px;border:4px solid"
_CODE = "background:none;color:inherit;padding:0;font-size:12px;white-space:pre-wrap"
_BLOCK = f"{_CODE};margin:0 0 4px 12px;word-break:normal"
_LINE = "display:inline-flex;flex-wrap:wrap;width:calc(100% - 18px)"
_MARKS = {"before": ("del", "#f443363d"), "after": ("ins", "#4caf503d")}
_ALWAYS_KEPT = (DECISION, CHANGES, RESPONSE, *LABELS)
_BRIEF = 300


class DrawnRow:
    """A row's view, with its markup kept for the next draft."""

    def __init__(self, view: View) -> None:
        # A row that had not ended must not look live in a file.
        self.view = (
            {**view, "status": view["unended"], "tone": "warning"} if view["unended"] else view
        )
        self.is_decision = any(label == DECISION for label, _ in view["sections"])
        self.text = _text_row(self.view)
        self._by_limit: dict[int, tuple[str, str, int]] = {}

    def _markup(self, limit: int) -> tuple[str, str, int]:
        if limit not in self._by_limit:
            start, end = _html_row(self.view, limit)
            bar = _bar(self.view, 0)  # Its numbers are at their longest on the shortest axis.
            size = len(json.dumps([start, bar, end, self.text]))
            # A notebook file has each line of an output as an indented string of its own.
            self._by_limit[limit] = start, end, size + 12 * (1 + end.count("\n"))
        return self._by_limit[limit]

    def size(self, limit: int) -> int:
        """Bytes in the notebook file, if each text is cut to `limit` characters."""
        return self._markup(limit)[2]

    def html(self, limit: int, span: float) -> str:
        """With a `limit` of 0, only the sections about the decision are kept."""
        start, end, _ = self._markup(limit)
        return f"{start}{_bar(self.view, span)}{end}"


def inline(text: str) -> str:
    return escape(one_line(text), quote=False)


def _lines(text: str) -> str:
    return escape(visible(text, keep_emoji=True), quote=False)


def muted(html: str) -> str:
    return f'<span style="{MUTED}">{html}</span>'


def status(words: str, tone: str) -> str:
    if tone in _COLOURS:
        return f'<span style="{_DOT} {_COLOURS[tone]}"></span>&nbsp;{inline(words)}'
    return muted(inline(words))


def _bar(row: View, span: float) -> str:
    layers = []
    for kind, start, end in reversed(row["bar"]):
        left = min(99, 100 * start / max(span, 0.001))
        right = max(left + 1, min(100, 100 * (span if end is None else end) / max(span, 0.001)))
        stops = f"#0000 {left:.0f}%,{_BARS[kind]} 0 {right:.0f}%,#0000 0"
        layers.append(f"linear-gradient(90deg,{stops})")
    shape = "display:inline-block;width:min(120px,12vw);height:8px;margin-left:8px"
    return f'<span style="{shape};background:{",".join(layers)},#8882"></span>'


def _html_row(row: View, limit: int) -> tuple[str, str]:
    """What comes before the row's bar, and what comes after it."""
    what = [
        muted(row["kind"]),
        row["title"] and f"<b>{inline(row['title'])}</b>",
        row["detail"] and f'<code style="{_CODE}">{inline(row["detail"])}</code>',
    ]
    facts = "".join(f" · {fact}" for fact in (row["aside"], row["time"]) if fact)
    how = status(row["status"], row["tone"]) + (facts and muted(facts))
    line = (
        f'<span style="{_LINE}"><span style="flex:1 1 300px">{" ".join(filter(None, what))} </span>'
        f'<span style="margin-left:auto">{how}'
    )
    kept = [section for section in row["sections"] if limit or section[0] in _ALWAYS_KEPT]
    body = "".join(_html_section(label, content, limit or _BRIEF) for label, content in kept)
    indent = 12 * row["depth"]
    if not body:
        return f'<div style="margin:0 -14px 0 {indent + 14}px">{line}', "</span></span></div>"
    summary = '<summary style="display:list-item;cursor:pointer">'
    end = f'</span></span></summary><div style="margin-left:14px">{body}</div></details>'
    return f'<details style="margin-left:{indent}px">{summary}{line}', end


def _block(html: str) -> str:
    # A browser drops a line break that comes first in a `pre`.
    return f'<pre style="{_BLOCK}">{html if html[:1] != chr(10) else chr(10) + html}</pre>'


def _html_section(label: str, content: str | list[View], limit: int) -> str:
    heading = f'<div style="{MUTED}">{label}</div>'
    if isinstance(content, str):
        return heading + _block(_lines(cut(content, limit)))
    return heading + "".join(_html_field(field, limit) for field in content)


def _html_field(field: View, limit: int) -> str:
    name = f"<b>{inline(field['name'])}</b>"
    if "text" in field:
        text = cut(field["text"], limit)
        return _block(f"{name}:{_separator(text)}{_lines(text)}")
    sides = {side: _html_parts(first_parts(field[side], 2 * limit), side) for side in _MARKS}
    gap = _separator("".join(sides.values()))
    lines = (f"{muted(f'{side}:'.ljust(7))}{gap}{html}" for side, html in sides.items())
    return _block("\n".join([name, *lines]))


def _separator(text: str) -> str:
    return "\n" if "\n" in text else " "


def _html_parts(parts: list[Part], side: str) -> str:
    tag, colour = _MARKS[side]
    forms = {"changed": f'<{tag} style="background:{colour}">{{}}</{tag}>', "gap": "<i>{}</i>"}
    return "".join(forms.get(kind, "{}").format(_lines(text)) for kind, text in parts)


def _text_row(row: View) -> str:
    sections = dict(row["sections"])
    what = " ".join(filter(None, [row["kind"], row["title"], row["detail"]]))
    how = ", ".join(filter(None, [row["status"], row["aside"], row["time"]]))
    reasons = (sections.get(label) for label in (DECISION, "Reason", "Error"))
    why = shorten("; ".join(filter(None, reasons)), _BRIEF)
    line = f"{what}{f' [{how}]' if how else ''}{f' {why}' if why else ''}"
    for label, rule in row["sections"]:
        if label in LABELS and not (label == BLOCKED and rule in why):  # Its reason may name it.
            line += f" ({label.lower()} {shorten(rule, 160)})"
    indent = "  " * int(row["depth"] + 1)
    return f"\n{indent}  ".join(map(one_line, [indent + line, *_text_details(sections)]))


def _text_details(sections: dict[str, Any]) -> list[str]:
    """The lines below a row's own: what a person changed or gave."""
    changes = sections.get(CHANGES, [])
    lines = [changes] if isinstance(changes, str) else list(map(_text_change, changes))
    given = (label for label in (RESPONSE, "Answer") if label in sections)
    return lines + [f"{label.lower()}: {cut(sections[label], 160)}" for label in given]


def _text_change(change: View) -> str:
    before, after = (shorten("".join(text for _, text in change[side]), _BRIEF) for side in _MARKS)
    return f"changed {change['name']}: {before} → {after}"
