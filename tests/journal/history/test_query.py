import csv
import json
from datetime import date, datetime, timedelta, timezone

import pandas
import pytest
from IPython.lib.pretty import pretty

import agentnotify_nb as an
from agentnotify_nb.cli import main

from ...support.agents import Strands
from ...support.recording import HOSTILE, Person, run_script


@pytest.fixture
def past():
    def read_file(path):
        return path

    def delete_file(path):
        return path

    run_script("import agentnotify_nb as an\nwith an.task('Earlier'): an.emit('elsewhere')")
    with an.task("Tidy exports"):
        an.guard(read_file, ask=False)("a")
        with an.task("Inner"):
            an.guard(delete_file, ask=False)("b")
    an.guard(delete_file, ask=False)("c")


def paths(records):
    return [record["arguments"]["path"] for record in records if record["type"] == "tool_ended"]


def test_filters(past, session):
    everything = an.history()
    assert isinstance(everything, list)
    assert [record["timestamp"] for record in everything] == sorted(
        r["timestamp"] for r in everything
    )
    assert len({record["session_id"] for record in everything}) == 2
    assert paths(an.history(task="tidy*")) == ["a", "b"]
    assert paths(an.history(task=an.history(task="Inner")[0]["task_id"])) == ["b"]
    assert paths(an.history(tool="delete_*")) == ["b", "c"]
    assert paths(an.history(tool="delete_*", task="Tidy exports", type=an.ToolEnd)) == ["b"]
    assert len(an.history(type=an.AgentEnd)) == 3
    assert len(an.history(type=[an.AgentEnd, "notice"], session=session.id)) == 2
    assert an.history(limit=2) == everything[-2:]


def test_times():
    now = datetime.now(timezone.utc)
    for hours in (72, 3, 0):
        an.emit(an.Notice(text=str(hours), timestamp=now - timedelta(hours=hours)))
    day = (now - timedelta(hours=72)).astimezone().date()
    for filters, expected in [
        ({"since": "1h"}, ["0"]),
        ({"since": timedelta(days=1), "until": 60}, ["3"]),
        ({"until": day}, ["72"]),
        ({"since": str(day), "until": str(day)}, ["72"]),
        ({"since": f"{now - timedelta(hours=4):%Y-%m-%dT%H:%M:%SZ}"}, ["3", "0"]),
        ({"since": datetime.now() - timedelta(hours=1)}, ["0"]),
        ({"since": date.today() + timedelta(days=2)}, []),
    ]:
        assert [record["text"] for record in an.history(type="notice", **filters)] == expected


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ({"since": "01/02/2026"}, "is not a time"),
        ({"until": "2026-13-01"}, "is not a time"),
        ({"type": "tool_end"}, "Did you mean 'tool_ended'"),
        ({"limit": 0}, "limit takes"),
    ],
)
def test_a_bad_filter_is_refused(filters, words):
    with pytest.raises(an.ConfigError, match=words):
        an.history(**filters)


def test_it_is_a_frame_and_exports_whole(past, tmp_path):
    found = an.history()
    assert pandas.DataFrame(found).value_counts("type")["tool_ended"] == 3
    found.to_jsonl(path := tmp_path / "all.jsonl")
    assert list(map(json.loads, path.read_text().splitlines())) == found
    found.to_csv(path := tmp_path / "all.csv")
    assert list(pandas.read_csv(path)["id"]) == [record["id"] for record in found]


def test_text_stays_text_in_a_spreadsheet_a_page_and_a_terminal():
    texts = ["=1+1", " +1", "-2+3", "@SUM(A1)", "\t=1", 'a,"b"\r\n=c', HOSTILE]
    for text in texts:
        an.emit(text)
    found = an.history(type="notice")
    cells = [row["text"] for row in csv.DictReader(found.to_csv().splitlines(keepends=True))]
    assert cells == [*(f"'{text}" for text in texts[:5]), *texts[5:]]
    assert "&lt;img src=x&gt;" in found._repr_html_()
    assert len(pretty(found).splitlines()) == 1 + len(texts)
    assert "\x1b" not in pretty(found)


def test_a_long_history_shows_its_end():
    assert pretty(an.history()) == "No records."
    for number in range(120):
        an.emit(f"n{number}")
    *_, last, note = pretty(an.history()).splitlines()
    assert (last.split()[-1], note) == ("n119", "The last 50 of 121 records.")


@pytest.mark.py311
def test_runs_are_compared_with_their_sub_agents_counted_in(model, capsys):
    child, parent = Strands(model.url, name="child"), Strands(model.url, name="parent")
    for kit in (child, parent):
        kit.agent.model.update_config(model_id="gpt-4o-2024-08-06")
    edit, delete = Person("approve", {"path": "b"}), [("delete_file", {"path": "a"})]
    model.play([parent.lead(child)], delete, [("refund", {"amount": 1})])
    an.watch(parent.agent, ask="delete_*", block="refund", responder=edit)("go")
    an.watch(Strands(model.url, name="unpriced").agent)("go")
    first, second = an.history().runs()
    assert [first[key] for key in ("task_name", "steps", "tokens", "denials", "edits")] == [
        "parent",
        5,
        600,
        1,
        1,
    ]
    each = (70 * 2.5 + 30 * 1.25 + 20 * 10) / 1e6  # Fresh input, cached input and output.
    assert first["cost"] == pytest.approx(5 * each)
    assert second["cost"] is None
    assert main(["history", "--runs"]) == 0
    _, priced, unpriced = capsys.readouterr().out.splitlines()
    assert ("$0.002" in priced, "unknown" in unpriced) == (True, True)
