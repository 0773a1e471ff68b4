"""A timeline's decisions by themselves: each answer, and each call that a rule or grant settled."""

from typing import Any

from ..journal.history.deciding_rule import ASKED, LABELS
from .model import Timeline
from .row_details.sections import DECISION, REVIEW
from .rows import Row

MOST_DECISIONS = 200


def decisions_of(timeline: Timeline) -> dict[str, Any]:
    """The latest as `rows`, oldest first, and whether there `hasEarlier`."""
    found = {*timeline.decisions, *filter(_is_decided, timeline.rows)}
    rows = sorted(found, key=lambda row: row.number)
    is_cut = len(timeline.rows) < timeline.row_count and len(rows) >= MOST_DECISIONS
    views = list(map(_view, rows[-MOST_DECISIONS:]))
    return {"rows": views, "hasEarlier": is_cut or len(rows) > MOST_DECISIONS}


def _is_decided(row: Row) -> bool:
    is_answered = (row.decision or row.review) is not None
    return is_answered or getattr(row.event, "outcome", None) not in (None, "invalid")


def _view(row: Row) -> dict[str, Any]:
    view = row.view(details=True)
    sections = dict(view["sections"])
    rules = (f"{label} {sections[label]}" for label in LABELS if label in sections.keys() - {ASKED})
    said = DECISION if DECISION in sections else REVIEW
    return {
        **{key: view[key] for key in ("number", "kind", "title", "detail", "tone")},
        "verdict": sections.get(said) or next(rules, view["status"].capitalize()),
        "timestamp": (row.decision or row.review or row.event).timestamp.isoformat(),
        "sections": [section for section in view["sections"] if section[0] != said],
    }
