"""The record saved in the notebook file: HTML and text that need no kernel and no JavaScript."""

import json
from collections.abc import Sequence
from datetime import datetime

from ..conversation.nodes import STRONG_TEXT
from ..core.util.text import count, one_line
from .row_details.markup import MUTED, DrawnRow, View, inline, muted, status
from .row_details.sections import TEXT_LIMIT

SIZE_LIMIT = 120_000  # Bytes in the notebook file, for one cell.

_FRAME_SIZE = 3_000
# How a record is made to fit, in order: whether the step is for rows with a decision, and how many
# characters it leaves of each text. 0 leaves only what tells of the decision, and `None` no row.
_CUTS = ((False, 300), (True, 300), (False, 0), (True, 80), (False, None), (True, 0), (True, None))
_NO_CONVERSATION = "The conversation is not kept here; see history().transcript()"
_RULE = "1px solid #8884"
_ROWS = "padding:4px 10px;max-height:420px;overflow:auto;overflow-x:hidden"
_FRAME = (
    f"border:{_RULE};border-radius:4px;max-width:880px;line-height:1.5;padding:0;"
    f"font-size:var(--jp-ui-font-size1,13px);overflow-wrap:anywhere;{STRONG_TEXT}"
)


def bundle(
    anchor: str,
    head: View,
    rows: Sequence[DrawnRow | View],
    row_count: int,
    conversation: str = "",
    *,
    is_draft: bool = False,
) -> dict[str, str]:
    """The MIME bundle. A draft is one that is made before the run has ended."""
    drawn = [row if isinstance(row, DrawnRow) else DrawnRow(row) for row in rows]
    room = SIZE_LIMIT - _FRAME_SIZE - 3 * len(json.dumps([head["title"], head.get("notes")]))
    notes = [_draft_note()] if is_draft else []
    size = len(json.dumps(conversation)) + 12 * conversation.count("\n")
    if conversation and size + sum(row.size(0) for row in drawn if row.is_decision) > room:
        conversation, size = "", 0
        notes.append(_NO_CONVERSATION)
    kept = _fitted(drawn, room - size)
    if left_out := row_count - len(kept):
        notes.append(f"{count(left_out, 'more row')} not kept here; see history()")
    head = {**head, "state": "Unfinished", "tone": "warning"} if is_draft else head
    body = "".join(f'<div style="{MUTED}">{note}</div>' for note in notes)
    body += "".join(row.html(limit, head["now"]) for row, limit in kept.items())
    lines = [f"{one_line(head['title'])}: {head['state']} · {_facts(head)}"]
    lines += [f"  {one_line(note['text'])}" for note in head.get("notes", [])]
    lines += [f"  ({note})" for note in notes] + [row.text for row in kept]
    html = _framed(anchor, head, body, conversation, is_draft=is_draft)
    return {"text/html": html, "text/plain": "\n".join(lines)}


def _draft_note() -> str:
    when = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
    return f"Recorded at {when}, before the run had ended. Nothing later is shown."


def _fitted(rows: list[DrawnRow], room: int) -> dict[DrawnRow, int]:
    """The rows that fit, each with its limit. Each step takes from the oldest rows first."""
    kept = dict.fromkeys(rows, TEXT_LIMIT)
    excess = sum(row.size(TEXT_LIMIT) for row in rows) - room
    oldest_first = sorted(rows, key=lambda row: row.view["number"])
    for is_decision, limit in _CUTS:
        for row in oldest_first:
            if excess > 0 and row.is_decision == is_decision:
                excess -= row.size(kept[row]) - (0 if limit is None else row.size(limit))
                if limit is None:
                    del kept[row]
                else:
                    kept[row] = limit
    return kept


def _facts(head: View) -> str:
    runs = (head["sweep"] or {}).get("summary", [])
    return " · ".join([head["time"], *runs, *head["totals"]])


def _framed(anchor: str, head: View, body: str, conversation: str, *, is_draft: bool) -> str:
    # The anchor is a class too, since an untrusted notebook's ids are stripped.
    classes = f"agentnotify-record {anchor}{' agentnotify-draft' * is_draft}"
    below = f'<div style="border-top:{_RULE}">{conversation}</div>'
    notes = "".join(f"<div>{status(it['text'], it['tone'])}</div>" for it in head.get("notes", []))
    return (
        f'<div id="{anchor}" class="{classes} tex2jax_ignore mathjax_ignore" style="{_FRAME}">'
        f'<div style="padding:6px 10px;border-bottom:{_RULE}"><b>{inline(head["title"])}</b> '
        f"{status(head['state'], head['tone'])} {muted(f'· {inline(_facts(head))}')}"
        f"{notes}</div>"
        f'<div tabindex="0" style="{_ROWS}">{body}</div>'
        f"{conversation and below}</div>"
    )
