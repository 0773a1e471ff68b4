"""A search for the last records reads little, and finds what reading everything would."""

import json
import os
import sqlite3
import tracemalloc
from datetime import datetime, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb import commands
from agentnotify_nb.cli import main
from agentnotify_nb.commands.context import Context
from agentnotify_nb.journal.history import latest, reader
from agentnotify_nb.journal.history.query import Query, Sources, follow
from agentnotify_nb.journal.paths import Home

BEGAN = 1_750_000_000
HEADER = b'{"type":"journal","version":1}\n'


def line(second, kind="notice", **fields):
    when = datetime.fromtimestamp(BEGAN + second, timezone.utc).isoformat()
    record = {"type": kind, "id": f"evt_{second}", "timestamp": when, "text": str(second)}
    return json.dumps(record | fields).encode() + b"\n"


def write(number, lines, changed, home=None):
    (home := home or Home()).make()
    path = home.journal_of(f"sess_{number:016x}")
    path.write_bytes(HEADER + b"".join(lines))
    os.utime(path, (BEGAN + changed, BEGAN + changed))
    return path


def seconds(records):
    return [int(record["text"]) for record in records]


@pytest.fixture
def reads(monkeypatch, read_sizes):
    """The size of each read, with margins of some dozens of records."""
    monkeypatch.setattr(latest, "MARGIN_BYTES", 8_000)
    monkeypatch.setattr(latest, "_LEAST_MARGIN_BYTES", 1_000)
    monkeypatch.setattr(latest, "_BLOCK_BYTES", 1_000)
    return read_sizes


def one_file(count):
    write(0, map(line, range(count)), count)


def many_files(count):
    for first in range(0, count, 100):
        write(first * 7919 % 10_007, map(line, range(first, first + 100)), first + 100)


@pytest.mark.parametrize("fill", [one_file, many_files])
@pytest.mark.parametrize(
    "search",
    [
        lambda: an.history(limit=10),
        lambda: an.history(limit=10, type="notice"),
        lambda: main(["history"]),
        lambda: main(["history", "--limit", "10", "--csv"]),
        lambda: next(follow(Home(), Query(), 10)),
    ],
)
def test_ten_times_the_journal_is_no_more_to_read(reads, fill, search):
    fill(500)
    search()
    small = sum(reads)
    reads.clear()
    fill(5_000)
    search()
    assert 0 < sum(reads) < 1.2 * small


def test_reading_stops_at_since(reads):
    one_file(5_000)
    since = datetime.fromtimestamp(BEGAN + 4_997, timezone.utc)
    assert seconds(an.history(limit=10, since=since)) == [4_997, 4_998, 4_999]
    assert sum(reads) < 30_000


def test_sessions_that_overlap_are_merged(reads):
    for number in range(7):
        write(number, map(line, range(number, 2_100, 7)), 2_100)
    assert seconds(an.history(limit=200)) == list(range(1_900, 2_100))


@pytest.mark.parametrize(
    "order",
    [
        pytest.param([*range(40, 1_000), *range(40)], id="a child's late events"),
        pytest.param([*range(990, 1_000), *range(990)], id="old events, imported"),
        pytest.param([*range(0, 600, 2), *range(600, 1_000), *range(1, 600, 2)], id="clock reset"),
    ],
)
def test_a_journal_that_is_out_of_order(reads, order):
    write(0, map(line, order), 1_000)
    assert seconds(an.history(limit=10)) == list(range(990, 1_000))


def test_a_rare_match_is_found_at_any_depth(reads):
    write(0, [line(0), line(1, "agent_stalled"), *map(line, range(2, 1_000))], 1_000)
    write(1, map(line, range(2_000, 3_000)), 3_000)
    assert seconds(an.history(limit=1, type="agent_stalled")) == [1]


@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize(("cut", "expected"), [(1, [0, 1]), (2, [0])])
def test_a_last_line_counts_if_only_its_line_break_is_missing(limit, cut, expected):
    write(0, [line(0), line(1)[:-cut]], 1)
    assert seconds(an.history(limit=limit)) == expected


@pytest.mark.parametrize("limit", [None, 5])
def test_a_journal_that_is_left_out_is_named(limit, capsys):
    write(0, [], 0).write_bytes(b'{"version":2}\n' + line(0))
    (folder := Home().journal_of(f"sess_{1:016x}")).mkdir()
    (folder / "file").touch()
    assert an.history(limit=limit) == []
    said = capsys.readouterr().err
    assert "0.jsonl is left out: a newer release wrote it" in said
    assert "1.jsonl is left out: it cannot be read" in said


LINES = st.builds(
    line,
    st.integers(0, 5),
    st.sampled_from(["notice", "tool_ended", "session_started"]),
    tool_name=st.sampled_from("ab"),
    _repeat=st.sampled_from([False, False, True]),
)
QUERIES = st.builds(
    Query,
    tool=st.sampled_from([None, "a"]),
    types=st.sampled_from([None, frozenset(["notice", "session_started"])]),
    since=st.sampled_from([None, BEGAN + 2]),
    until=st.sampled_from([None, BEGAN + 4]),
)


@settings(max_examples=60)
@given(st.lists(st.lists(LINES, max_size=8), min_size=4, max_size=4), QUERIES, st.integers(1, 9))
def test_a_small_history_gives_the_same_from_either_end(journals, query, limit):
    unwritten, *stored = journals
    for number, lines in enumerate(stored):
        write(number, lines, len(lines))
    sources = Sources([Home()], unwritten)
    every, total = sources.latest(query, None)
    assert sources.latest(query, limit) == (every[-limit:], total)


@pytest.mark.parametrize(
    ("count", "note"),
    [
        (60, "The last 50 of 60 records."),
        (500, "The last 50 records. For earlier ones, add --limit."),
    ],
)
def test_the_command_gives_a_total_only_if_it_read_all(reads, capsys, count, note):
    one_file(count)
    assert main(["history"]) == 0
    *_, last, said = capsys.readouterr().out.splitlines()
    assert last.split()[-1] == str(count - 1)
    assert said == note


def test_following_passes_a_line_of_any_length():
    path = write(0, [line(0)], 0)
    records = follow(Home(), Query(), 1)
    next(records)
    with path.open("ab") as file:
        file.write(line(1, extra="x" * 4_100_000) + line(2))
    assert seconds([next(records), next(records)]) == [1, 2]


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_the_command_exports_what_history_does(tmp_path, form):
    for number in range(3):
        ends = [line(n // 2, "tool_ended", rule="r", tool_name=f"é{number}") for n in range(150)]
        write(number, [*ends, line(number, level="info")], 75)
    assert main(["history", "-o", str(streamed := tmp_path / f"streamed.{form}")]) == 0
    getattr(an.history(), f"to_{form}")(held := tmp_path / "held")
    assert streamed.read_bytes() == held.read_bytes()


@pytest.mark.parametrize("words", ["-o all.jsonl", "-o all.csv", "--runs", "--task x"])
def test_the_command_does_not_hold_the_records(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 50_000)
    main(["history", *words.split()])  # Its imports are not to be counted.
    replies = (line(n, "generation_ended", task_id="x", content="x" * 8_000) for n in range(500))
    size = write(0, [line(0, "task_started", task_id="x"), *replies], 500).stat().st_size
    tracemalloc.start()
    try:
        assert main(["history", *words.split()]) == 0
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size / 3


def test_the_magic_reads_a_journal_that_was_deleted_while_in_use(session, capsys):
    an.emit("kept")
    Home().journal_of(session.id).unlink()
    assert commands.run(["history"], Context(session))
    assert "kept" in capsys.readouterr().out


def test_an_export_with_no_room_to_sort_says_so(monkeypatch, capsys):
    def small(name, connect=sqlite3.connect):
        (database := connect(name)).execute("PRAGMA max_page_count = 4")
        return database

    monkeypatch.setattr(sqlite3, "connect", small)
    one_file(500)
    assert main(["history", "--jsonl"]) == 2
    assert "Set TMPDIR to a folder with room" in capsys.readouterr().err
