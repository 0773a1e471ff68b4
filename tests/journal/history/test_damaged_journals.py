"""Whatever a journal holds, every way of reading it back gives a result.

For a long run with new examples, set FUZZ_EXAMPLES to some thousands, and add `--timeout 0`.
"""

import json
import os

import msgspec
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.cli import main
from agentnotify_nb.core import events
from agentnotify_nb.core.redaction.secrets import Masker
from agentnotify_nb.journal import liveness, records
from agentnotify_nb.journal.history.lookup import find_prompt
from agentnotify_nb.journal.history.run_index import RunIndex
from agentnotify_nb.journal.history.tables import History
from agentnotify_nb.journal.paths import Home
from agentnotify_nb.server.run_view import PageQuery, RunView
from agentnotify_nb.timeline.model import Timeline
from agentnotify_nb.timeline.window import Window

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
SESSION = f"sess_{0:016x}"
RUN = {"session_id": SESSION, "task_id": "t", "agent": "a"}
CALL = {**RUN, "tool_name": "shell", "tool_call_id": "c", "arguments": {"command": "ls"}}
ASKED = [{"id": "c", "name": "shell", "arguments": {}}]
EVENTS = [
    events.SessionStart(session_id=SESSION),
    events.AgentInitialized(session_id=SESSION, tools=["shell"]),
    events.AgentStart(**RUN, task_name="Tidy"),
    events.MessageAdded(**RUN, content="go"),
    events.GenerationStart(**RUN, generation_id="g"),
    events.GenerationEnd(**RUN, generation_id="g", input_tokens=1, tool_calls=ASKED, cost=0.5),
    events.ToolStart(**CALL),
    events.HumanIntervention(**CALL, ticket="k"),
    events.InterventionResolved(**CALL, ticket="k", outcome="denied", cell=[1, 1], digest="a$b"),
    events.ToolEnd(**CALL, status="not_run", outcome="denied", rule="shell"),
    events.Notice(**RUN, text="note"),
    events.AgentStalled(**RUN),
    events.AgentError(**RUN, error="bad"),
    events.AgentEnd(**RUN, task_name="Tidy", steps=1, tokens=2),
    events.SessionEnd(session_id=SESSION),
]
LINES = [
    records.header(SESSION),
    *(records.line_for(event, records.Routing()) for event in EVENTS),
    records.failure_line(EVENTS[2], "webhook", "refused"),
]
RECORDS = list(map(json.loads, LINES))
OTHER_KEYS = ["_repeat", "_class", "_end_routes", "_moved", "_lost", "state", "format_notification"]
OTHER_KEYS += ["__slots__", "__init__", "", "a b", "task_name", "parent_task_id", "status", "self"]
TEXTS = ["", "t", "\0\x1b\n", "task_note", "edited", "lost", "result", "question", "budget", "tool"]
TEXTS += ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"]
TEXTS += ["2026-01-01T00:00:00", *(record["type"] for record in RECORDS)]
RAW = [b"[" * n + b"]" * n for n in (95, 400, 900, 20_000)]
RAW += [b"1e999", b"9" * 400, b'"\\ud800"', b'"\xff"', b'"%s"' % (b"x" * 100_000)]
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, 1e308, 10**15, 2**64 - 1])
    | st.sampled_from(TEXTS)
    | st.sampled_from(RAW).map(msgspec.Raw),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["id", "name", "arguments", "command"]), inner, max_size=3
        )
    ),
    max_leaves=3,
)


@st.composite
def damaged_line(draw, record):
    record = dict(record)
    keys = st.sampled_from(list(record))
    for key in draw(st.lists(keys, max_size=2)):
        record.pop(key, None)
    record |= draw(st.dictionaries(keys | st.sampled_from(OTHER_KEYS), VALUES, max_size=4))
    return msgspec.json.encode(record) + b"\n"


@st.composite
def journals(draw):
    lines, places = list(LINES), st.integers(0, len(LINES) - 1)
    for place in draw(st.sets(places, min_size=3, max_size=8)):
        lines[place] = draw(damaged_line(RECORDS[place]))
    for place in draw(st.sets(places, max_size=2)):
        cut = lines[place][: draw(st.integers(0, 300))]
        lines[place] = draw(st.sampled_from([b"", cut, lines[place] * 2]) | st.binary(max_size=9))
    return b"".join(lines[: draw(st.sampled_from([None, 8, 10]))])


def write(data):
    """As a killed process leaves it."""
    (home := Home()).make()
    home.journal_of(SESSION).write_bytes(data)
    (live := liveness.path_of(home, SESSION)).touch()
    os.utime(live, (1_750_000_000, 1_750_000_000))


def draw_as_the_panel(past):
    timeline, masker = Timeline(), Masker()
    for event in past:
        timeline.add(event, masker)
    timeline.head(None)
    Window().view(timeline)
    return True


def read_in_every_way():
    found = an.history()
    assert an.history(limit=3) == found[-3:]
    an.history(task="tidy", tool="s*", limit=3)
    for table in (found, found.runs(), found.what_if(block="shell(command runs rm *)")):
        table.table(), table._repr_html_(), table.to_csv(), table.to_jsonl()
    str(found.transcript()), found.transcript()._repr_html_()
    History(found, draw_as_the_panel).timeline()
    for flags in ("", "--csv", "--runs", "--timeline", "--transcript", "--answers"):
        assert main(["history", *flags.split()]) == 0
    RunIndex().latest([Home()], 5)
    RunView(SESSION, "t").view([Home()], PageQuery())
    find_prompt([Home()], "k", None)
    return found


@settings(max_examples=EXAMPLES or 20, derandomize=not EXAMPLES, phases=[Phase.generate])
@given(journals())
def test_any_journal_gives_a_result(data):
    write(data)
    read_in_every_way()


def changed(kind, **fields):
    record = next(each for each in RECORDS if each["type"] == kind)
    return msgspec.json.encode(record | fields) + b"\n"


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(changed("notice", text=msgspec.Raw(RAW[1])), id="deep"),
        pytest.param(changed("notice", text=msgspec.Raw(RAW[3])), id="too deep to decode"),
        pytest.param(b"\0" * 3_000_000 + b"\n", id="zeros"),
        pytest.param(changed("notice", timestamp=5), id="no time"),
        pytest.param(changed("notice", timestamp="0001-01-01T00:00:00+23:00"), id="before year 1"),
        pytest.param(changed("notice", type=["notice"]), id="no type"),
    ],
)
@pytest.mark.parametrize("is_header", [False, True])
def test_a_line_that_is_no_record_hides_no_other(line, is_header):
    write(b"".join([line, *LINES[1:]] if is_header else [*LINES[:5], line, *LINES[5:]]))
    assert read_in_every_way() == RECORDS[1:]


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (changed("notice", text={"a": 1}, agent=7), '7      notice  {"a": 1}'),
        (changed("notice", level="loud"), "note"),
        (changed("notice", state=1, __slots__=2, format_notification=3), "note"),
        (
            changed("task_completed", duration_seconds=1e308, steps="x", task_id=[]),
            "Finished: Tidy",
        ),
        (changed("notice", type="task_note", task_name=[1], task_id=None), "Task note"),
    ],
)
def test_a_record_with_wrong_fields_is_returned_as_it_is_and_shown(line, shown):
    write(LINES[0] + line)
    found = read_in_every_way()
    assert found == [json.loads(line)]
    assert shown in found.table()
