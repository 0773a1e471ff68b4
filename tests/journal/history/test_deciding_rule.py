"""The history and the panel name what decided each call."""

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.redaction.secrets import Masker
from agentnotify_nb.journal.history.tables import History
from agentnotify_nb.journal.records import event_of
from agentnotify_nb.timeline.model import Timeline
from agentnotify_nb.timeline.record import bundle

from ...support.recording import Person


def last_call(**options):
    @an.guard(on_deny="return", **{"ask": False, "responder": Person(), **options})
    def read(path):
        pass

    read("<b>"), read("<b>")
    return an.history(type="tool_ended", limit=1)


def drawn(history):
    """The row's sections, and the saved record."""
    timeline = Timeline()
    for record in history:
        timeline.add(event_of(record), Masker())
    views = [row.view(details=True) for row in timeline.rows]
    record = bundle("a", timeline.head(None), views, len(views))
    return dict(views[0]["sections"]), record


@pytest.mark.parametrize(
    ("options", "label", "rule"),
    [
        ({"allow": "read(path=<b>)", "otherwise": "ask"}, "Allowed by", "read(path=<b>)"),
        ({"ask": "re*"}, "Asked by", "re*"),
        ({"ask": True, "responder": Person("deny")}, "Asked by", 'ask="*"'),
        ({"otherwise": "ask"}, "Asked by", 'otherwise="ask"'),
        ({"ask": True, "responder": Person(always=True)}, "Allowed by", "grant: read"),
        ({"block": "re*"}, "Blocked by", "re*"),
        ({"otherwise": "block"}, "Blocked by", 'otherwise="block"'),
    ],
)
def test_each_view_names_the_rule(options, label, rule):
    history = last_call(**options)
    sections, record = drawn(history)
    assert history.table().endswith(f"; {label.lower()} {rule}")
    assert sections[label] == rule
    assert record["text/plain"].count(rule) == 1
    assert label in record["text/html"]
    assert "<b>)" not in record["text/html"]


def test_a_call_that_no_rule_touched_has_no_note():
    history = last_call()
    assert history.table().endswith("Finished tool: read")
    assert list(drawn(history)[0]) == ["Arguments"]


def test_the_rule_moves_no_csv_column():
    last_call(ask=True)
    history = an.history()
    without = History({k: v for k, v in each.items() if k != "rule"} for each in history)
    assert history.to_csv().splitlines()[0] == f"{without.to_csv().splitlines()[0]},rule"
