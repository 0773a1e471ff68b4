"""What a row shows, what its filter finds, and how it reads in the saved record."""

import json
from html.parser import HTMLParser

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.events import InterventionResolved
from agentnotify_nb.core.redaction.copies import redact
from agentnotify_nb.core.redaction.secrets import Masker
from agentnotify_nb.notebook.record.drafts import Allowance, DraftSchedule
from agentnotify_nb.timeline.model import Timeline
from agentnotify_nb.timeline.record import SIZE_LIMIT, bundle
from agentnotify_nb.timeline.row_details.changes import compare

from ..support.recording import HOSTILE

HEAD = {"title": "t", "state": "Finished", "tone": "success", "time": "1 s", "now": 1}
HEAD |= {"totals": [], "sweep": None}


def rows_of(*events):
    timeline, masker = Timeline(), Masker()
    for event in events:
        timeline.add(redact(event, masker), masker)
    return timeline.rows


def call(arguments, outcome="approved", *, ends=True, **decision):
    about = {"tool_name": "t", "tool_call_id": "1", "arguments": arguments}
    events = [
        an.ToolStart(**about),
        an.HumanIntervention(ticket="a", **about),
        InterventionResolved(ticket="a", outcome=outcome, **about, **decision),
    ]
    about["arguments"] = decision.get("edited_arguments", arguments)
    return events + [an.ToolEnd(outcome=outcome, **about)] * ends


def sections(row):
    return dict(row.view(details=True)["sections"])


def record(rows, conversation="", **options):
    views = [row.view(details=True) for row in rows]
    return bundle("a", HEAD, views, len(views), conversation, **options)


def changed(parts):
    return [text for kind, text in parts if kind == "changed"]


def test_each_argument_is_cut_by_itself_and_says_how_much_is_missing():
    (row,) = rows_of(*call({"a": "x" * 2_700, "b": "y" * 9_000, "c": "one\ntwo", "d": ""}))
    assert [field["text"] for field in sections(row)["Arguments"]] == [
        "x" * 2_000 + "… (700 more characters)",
        "y" * 2_000 + "… (7,000 more characters)",
        "one\ntwo",
        '""',
    ]
    assert row.view()["detail"].endswith('y…, c="one\\ntwo", d=""')


@pytest.mark.parametrize(
    ("before", "after", "removed", "added"),
    [
        ("total 1074 units", "total 1047 units", ["1074"], ["1047"]),
        ("a b c", "a b and c", [], ["and "]),
        ("the red fox ran", "the big dog ran", ["red fox"], ["big dog"]),
        ("", "new", [], ["new"]),
        ("a\n", "a", ["\n"], []),
        ("1 " + "so " * 900 + "2", "3 " + "so " * 900 + "4", ["1", "2"], ["3", "4"]),
        ("ln\n" * 99_000 + "a\nend", "ln\n" * 99_000 + "b\nend", ["a"], ["b"]),
    ],
    ids=["digit", "insertion", "phrase", "empty", "line break", "far apart", "many lines"],
)
def test_a_change_is_marked_and_the_rest_is_folded(before, after, removed, added):
    sides = compare(before, after)
    assert changed(sides["before"]) == removed
    assert changed(sides["after"]) == added
    assert len(json.dumps(sides)) < 700


def test_a_change_in_one_huge_line_is_in_view():
    sides = compare("x" * 900_000, "x" * 600_000 + "NEW" + "x" * 300_000)
    assert "NEW" in "".join(changed(sides["after"]))


def test_changes_that_are_left_out_are_counted():
    before = "\n".join(f"line {n} is old" for n in range(20))
    *_, last = compare(before, before.replace("old", "new"))["after"]
    assert last == ("gap", "… (178 characters, with 12 more changes)")


def test_the_text_form_tells_who_decided_why_and_what_changed():
    edit = {
        "edited_arguments": {"to": "bob", "n": 1},
        "by": "ann",
        "via": "slack",
        "reason": "typo",
    }
    assert record(rows_of(*call({"to": "bib", "n": 1}, "edited", **edit)))[
        "text/plain"
    ].splitlines()[1:] == [
        '  tool t to="bob", n=1 [edited by ann via slack, 0 ms] Edited by ann via slack: typo',
        "    changed to: bib → bob",
    ]


def test_an_edit_that_cannot_be_seen_says_so():
    before, after = {"password": "hunter" + "22"}, {"password": "hunter" + "33"}
    rows = rows_of(*call(before, "edited", edited_arguments=after))
    assert sections(rows[0])["Changes"].startswith("What was changed is masked")
    assert "hunter" not in str(record(rows))


@pytest.mark.parametrize(
    ("value", "shown"), [("sunny", "sunny"), ("", '""'), (None, "null"), ([], "[]")]
)
def test_a_response_is_shown_whatever_it_is(value, shown):
    rows = rows_of(*call({}, "responded", response=value))
    assert sections(rows[0])["Response"] == shown
    assert rows[0].view()["status"] == "responded"
    assert not rows[0].has_problem
    assert record(rows)["text/plain"].endswith(f"\n    response: {shown}")


def test_a_draft_looks_neither_live_nor_finished():
    running = call({"n": 1}, "edited", edited_arguments={"n": 2}, ends=False)
    rows = rows_of(*running) + rows_of(*call({"n": 3})[:2]) + rows_of(an.GenerationStart(model="m"))
    header, note, *lines = record(rows, is_draft=True)["text/plain"].splitlines()
    assert header == "t: Unfinished · 1 s"
    assert "before the run had ended" in note
    assert lines == [
        "  tool t n=2 [edited, unfinished] Edited",
        "    changed n: 1 → 2",
        "  tool t n=3 [unanswered]",
        "  model m [unfinished]",
    ]


def test_a_models_row_shows_its_first_words_and_its_tokens():
    (row,) = rows_of(
        an.GenerationEnd(content="\n I will\n\nlook. " + "x" * 500, input_tokens=2, output_tokens=1)
    )
    assert row.view()["detail"].startswith("I will look. xxx")
    assert row.view()["aside"] == "3 tokens"


@pytest.mark.parametrize(
    "events",
    [
        call({"a": "x" * 3_000, "b": {"deep": ["Needle"]}}),
        call({"a": "x" * 3_000 + " needle"}),
        call({"a": "needle"}, "edited", edited_arguments={"a": "b"}),
        call({}, "denied", reason="a needle"),
        call({}, "responded", response="needle"),
        [an.ToolEnd(tool_name="t", output={"rows": ["needle"]})],
        [an.ToolEnd(tool_name="t", status="error", error=ValueError("needle"))],
        [an.GenerationEnd(content="word " * 500 + "needle")],
        [an.Notice(text="word " * 500 + "needle")],
    ],
    ids=["later", "long", "before edit", "reason", "response", "result", "error", "reply", "note"],
)
def test_the_filter_searches_all_that_a_row_holds(events):
    (row,) = rows_of(*events)
    assert "needle" in row.text


@pytest.mark.parametrize("how", ["value", "pattern", "key"])
def test_what_becomes_a_secret_later_can_be_neither_found_nor_read(how):
    secret = f"k7q2-{how}-9z41-8f3k2m-4x7"
    before = {"a": "x" * 1_990 + f" {secret}"} if how != "key" else {"a": {"locker": secret}}
    rows = rows_of(*call(before, "edited", edited_arguments={**before, "b": 1}))
    assert secret in rows[0].text
    assert "k7q2" in str(record(rows))
    if how == "value":
        Masker().learn(secret)
    else:
        an.configure(redact=r"k7q2-\w+-9z41\S+" if how == "pattern" else "locker")
    assert "k7q2" not in rows[0].text
    assert "k7q2" not in str(record(rows))


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names = set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)


def test_hostile_text_stays_text_wherever_it_comes_from():
    text = f"{HOSTILE}</pre><script>{{0}}\u202e\n  tool forged"
    edit = {"edited_arguments": {text: f"<iframe>{text}"}, "by": text, "via": text, "reason": text}
    rows = rows_of(*call({text: text}, "edited", **edit), *call({}, "responded", response=text))
    saved = record(rows + rows_of(an.GenerationEnd(model=text, content=text)))
    assert Tags(saved["text/html"]).names == {
        *["div", "span", "b", "code", "pre", "details", "summary", "ins"]
    }
    assert not {"\x1b", "\u202e"} & set("".join(saved.values()))
    assert "\n  tool forged" not in saved["text/plain"]


def size_in_a_file(saved):
    output = {kind: text.splitlines(keepends=True) for kind, text in saved.items()}
    return len(json.dumps([[[[{"data": output}]]]], indent=1, ensure_ascii=False).encode())


@pytest.mark.parametrize(
    "text", ["x" * 3_000, "\n" * 3_000, "<\u200b😀" * 900], ids=["plain", "lines", "wide"]
)
def test_the_record_fits_its_limit_and_keeps_decisions_longest(text):
    results = (an.ToolEnd(tool_name="look", arguments={"a": text}, output=text) for _ in range(200))
    rows = rows_of(*call({"a": text, "b": "kept"}, "denied", reason="no"), *results)
    saved = record(rows, "<p>said</p>" * 2_500)
    assert size_in_a_file(saved) <= SIZE_LIMIT
    assert "Denied: no" in saved["text/html"]
    assert "<b>b</b>: kept" in saved["text/html"]
    assert saved["text/html"].count("<p>said</p>") == 2_500


def test_the_conversation_gives_way_to_decisions():
    rows = rows_of(*(event for n in range(100) for event in call({"n": n})))
    saved = record(rows, "<p>said</p>" * 3_000)
    assert saved["text/html"].count("Approved") == 100
    assert "The conversation is not kept here" in saved["text/html"]
    assert size_in_a_file(saved) <= SIZE_LIMIT


DECISION, NOTICE = InterventionResolved(outcome="approved"), an.Notice(text="x")


def drafts_in_a_minute(panels, event, size):
    """How many drafts each of these busy panels gets."""
    allowances = Allowance(burst=4), Allowance(burst=0)
    made = {DraftSchedule(*allowances): 0 for _ in range(panels)}
    for now in (step / 20 for step in range(1_200)):
        for schedule in made:
            schedule.note(event)
            schedule.charge(size, 0)
            if schedule.is_due(now):
                schedule.begin(now)
                made[schedule] += 1
    return list(made.values())


def test_a_decision_gets_a_draft_at_once_and_other_events_after_two_seconds():
    schedule = DraftSchedule(Allowance(burst=4), Allowance(burst=0))
    assert not schedule.is_due(0)
    schedule.note(NOTICE)
    assert [schedule.is_due(now) for now in (0, 1.9, 2)] == [False, False, True]
    schedule.begin(2)
    schedule.note(DECISION)
    assert schedule.is_due(2)


def test_no_draft_is_made_while_an_approved_tool_starts():
    schedule = DraftSchedule(Allowance(burst=4), Allowance(burst=0))
    schedule.note(DECISION)
    schedule.keep_quiet(10)
    assert not schedule.is_due(10.05)
    assert schedule.is_due(10.05, with_card=True)
    assert schedule.is_due(10.2)


@pytest.mark.parametrize("event", [DECISION, NOTICE], ids=["decisions", "routine"])
@pytest.mark.parametrize("size", [1_000, SIZE_LIMIT])
def test_many_panels_share_one_rate_and_none_is_starved(event, size):
    made = drafts_in_a_minute(50, event, size)
    assert sum(made) / 60 < 25
    assert sum(made) * size / 60 < 150_000
    assert min(made) >= 1
