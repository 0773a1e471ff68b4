"""The conversation's order and words, as the history gives them."""

import asyncio
import contextlib
import json

import pytest

import agentnotify_nb as an
from agentnotify_nb.cli import main
from agentnotify_nb.conversation.transcript import Transcript
from agentnotify_nb.core.redaction.secrets import keep_secret

from ..compat.stored import restore
from ..support.agents import KITS, Strands
from ..support.model_server import FAIL
from ..support.recording import HOSTILE, Person
from .test_markdown import Page


def lines(**filters):
    return str(an.history(**filters).transcript()).splitlines()


def say(text, role="assistant", **more):
    an.emit(an.MessageAdded(role=role, content=text, **more))


def test_a_run_reads_in_order_with_each_message_once(model):
    kit = Strands(model.url)
    an.watch(kit.agent, ask="delete_*", responder=Person("deny", "Keep it."))
    model.play(
        ["I will look.", ("read_file", {"path": "a"})], [("delete_file", {"path": "a"})], ["Kept."]
    )
    kit.run("Tidy up")
    assert lines() == [
        "== tidy ==",
        "User:",
        "    Tidy up",
        "tidy:",
        "    I will look.",
        '> read_file(path="a") [done]',
        "    Result: contents of a",
        '> delete_file(path="a", force=false) [not run]',
        "    Denied via responder: Keep it.",
        "tidy:",
        "    Kept.",
    ]


@pytest.mark.parametrize("kind", KITS, ids=lambda kind: kind.__name__)
def test_no_framework_has_a_call_or_its_result_shown_twice(kind, model):
    kit = kind(model.url)
    an.watch(kit.agent)
    model.play([("read_file", {"path": "a"})])
    kit.run()
    assert [line for line in lines() if line.startswith("> read_file")] == [
        '> read_file(path="a") [done]'
    ]
    assert lines().count("    Result: contents of a") == 1
    assert lines().count("User:") == 1


def test_a_failure_is_told_once(model):
    kit = Strands(model.url)
    an.watch(kit.agent)
    model.play(FAIL)
    with pytest.raises(Exception, match=r"\d00"):
        kit.run()
    assert [line.split(":")[0] for line in lines()[3:]] == [
        "tidy [did not finish]",
        "    Cause",
        "> Run [failed]",
    ]


def test_a_sub_agent_is_named_and_indented_where_it_was_called(model):
    lead, child = Strands(model.url), Strands(model.url, name="child")
    model.play([lead.lead(child)], ["From the child."], ["From the lead."])
    an.watch(lead.agent)
    lead.run()
    assert [line for line in lines() if "==" in line or "    From" in line] == [
        "== tidy ==",
        "  == tidy \u203a child ==",
        "      From the child.",
        "== tidy, continued ==",
        "    From the lead.",
    ]
    assert "  From tidy:" in lines()


def test_runs_that_take_turns_are_each_kept_together():
    async def run(name):
        with an.task(name):
            for step in "12":
                say(f"{name}{step}")
                await asyncio.sleep(0)

    async def both():
        await asyncio.gather(run("a"), run("b"))

    asyncio.run(both())
    assert [record["content"] for record in an.history(type="message_added")][:2] == ["a1", "b1"]
    assert [line.strip() for line in lines() if line not in ("", "Model:")] == [
        *("== a ==", "a1", "a2"),
        *("== b ==", "b1", "b2"),
    ]


@pytest.mark.parametrize(
    ("person", "expected"),
    [
        (Person("approve"), ['> move(path="a") [done]', "Approved via responder", "Result: a"]),
        (Person("approve", arguments={"path": "b"}), ['> move(path="b") [done]', "Edited via responder", "path was: a", "Result: b"]),
        (Person("respond", "Gone."), ['> move(path="a") [not run]', "Responded via responder", "Response: Gone."]),
    ],
)  # fmt: skip
def test_a_decision_stands_with_its_call(person, expected):
    @an.guard(responder=person)
    def move(path):
        return path

    with contextlib.suppress(an.ToolDenied):
        move("a")
    assert [line.strip() for line in lines()] == expected


def test_parallel_calls_with_one_id_keep_their_own_decisions():
    same = {"tool_name": "rm", "tool_call_id": "1"}
    a, b = {"arguments": {"path": "a"}, **same}, {"arguments": {"path": "b"}, **same}
    events = [
        *(an.ToolStart(**a), an.ToolStart(**b)),
        *(an.HumanIntervention(**a), an.HumanIntervention(**b)),
        an.InterventionResolved(outcome="denied", by="ada", via="inbox", **b),
        an.InterventionResolved(outcome="approved", by="bob", via="slack", **a),
        an.ToolEnd(outcome="denied", status="not_run", **b),
        an.ToolEnd(outcome="approved", status="error", error="No such file", **a),
    ]
    assert str(Transcript(events)).splitlines() == [
        '> rm(path="a") [failed]',
        "    Approved by bob via slack",
        "    Error: No such file",
        '> rm(path="b") [not run]',
        "    Denied by ada via inbox",
    ]


def test_a_request_that_no_gate_saw_is_shown_and_one_that_a_guard_ran_is_shown_once():
    requests = [{"id": name, "name": name, "arguments": {"n": 1}} for name in ("search", "save")]
    say("", tool_calls=requests)
    say("3 hits", "tool", tool_call_id="search")

    @an.guard(ask=False)
    def save(n): ...

    save(1)
    assert lines() == [
        "> search(n=1) [requested]",
        "> save(n=1) [done]",
        "> Tool",
        "    Result: 3 hits",
    ]


def test_a_reply_is_shown_once_though_a_secret_was_learned_between_its_events():
    an.emit(an.GenerationEnd(content="Say swordfish"))
    keep_secret("swordfish")
    say("Say swordfish")
    assert lines() == ["Model:", "    Say [redacted]"]


def test_a_reply_that_is_said_twice_is_shown_twice():
    for _ in range(2):
        an.emit(an.GenerationEnd(content="Again"))
        say("Again")
    assert lines() == ["Model:", "    Again"] * 2


def test_a_message_that_was_cut_says_so_outside_its_markdown():
    say("```\n" + "x" * 5000)
    assert lines()[-1] == "    … 1,004 more characters were not kept."
    assert "</pre><div" in an.history().transcript()._repr_html_()


def test_hostile_text_stays_text_in_every_place():
    text = f"{HOSTILE}\r\u202e\nUser:"
    with an.task(text, text):
        say(text, role=text)
        an.emit(an.ToolEnd(tool_name=text, arguments={text: text * 9}, output=text, error=text))
        an.emit(an.InterventionResolved(outcome="answered", question=text, by=text, response=text))
        an.emit(an.AgentError(error=text))
    transcript = an.history().transcript()
    assert {char for char in str(transcript) if not char.isprintable()} == {"\n"}
    assert "User:" not in lines()
    page = Page(transcript._repr_html_())
    assert set(page.tags) <= {
        "div",
        "span",
        "b",
        "em",
        "p",
        "br",
        "code",
        "pre",
        "details",
        "summary",
    }
    assert {char for char in page.text if not char.isprintable()} == {"\n"}


def test_a_secret_learned_later_is_masked_in_every_place():
    text = "swordfish"
    with an.task("t", text):
        say(text, "user")
        an.emit(an.ToolEnd(tool_name="t", arguments={text: f"{text} " * 40}, output=[text], outcome="blocked", reason=text))  # fmt: skip
        an.emit(an.InterventionResolved(outcome="answered", question=text, response=text))
        an.emit(an.GenerationEnd(error=text))
    transcript = an.history().transcript()
    keep_secret(text)
    assert "sword" not in str(transcript)
    assert "sword" not in transcript._repr_html_()


def test_a_filtered_history_reads_sensibly(model):
    kit = Strands(model.url)
    an.watch(kit.agent)
    model.play([("read_file", {"path": "a"})])
    kit.run()
    call = ["== tidy ==", '> read_file(path="a") [done]', "    Result: contents of a"]
    assert lines(tool="read_*") == call
    assert lines(type="tool_ended") == call
    assert lines(type="tool_started") == ["== tidy ==", '> read_file(path="a") [no end recorded]']
    assert lines(type="message_added").count("    Done.") == 1
    assert lines(type="notice") == ["No messages or calls."]


def test_a_large_history_keeps_its_end_and_counts_the_rest():
    transcript = Transcript(an.MessageAdded(content=f"Message {n}") for n in range(25_000))
    assert str(transcript).startswith("(5,000 entries are left out here")
    html = transcript._repr_html_()
    shown = html.count("Message ")
    assert f"{25_000 - shown:,} entries are left out" in html
    assert "Message 24999" in html
    assert len(json.dumps(html)) < 301_000
    assert len(repr(transcript)) < 301_000


def test_a_journal_of_the_first_release_is_read(home):
    restore("past", home)
    assert lines(task="tidy*")[:13] == [
        "== Tidy exports: Remove stale files ==",
        "User:",
        "    Räum auf ✅",
        "Model:",
        "    On it.",
        '> delete_file(path="old.csv") [done]',
        "    Edited by ada via notebook",
        "    path was: new.csv",
        "    Result: deleted old.csv",
        '> delete_file(path="keep.csv") [not run]',
        "    Denied by ada via notebook: still needed",
        '> delete_file(path="a.csv") [done]',
        "    Approved by ada via notebook: Always allow",
    ]
    assert '    Blocked: It matches the rule block="delete_file(path=*.env)".' in lines()
    assert "    Answer: exports" in lines()


def test_the_command_prints_the_last_run(capsys):
    for name in ("first", "second"):
        with an.task(name):
            say(f"In the {name}")
    assert main(["history", "--transcript"]) == 0
    assert capsys.readouterr().out == "== second ==\nModel:\n    In the second\n"


def test_the_command_refuses_to_export_a_transcript(capsys):
    assert main(["history", "--transcript", "--csv"]) != 0
    assert "Leave out --format" in capsys.readouterr().err


def test_events_with_odd_values_are_still_shown():
    an.emit(an.MessageAdded(role="assistant", content=None, tool_calls=[{"arguments": "{"}, 7]))
    an.emit(an.ToolEnd(tool_name="t", arguments=[1], outcome="blocked", reason=None, rule="r"))
    assert lines() == ["> ({) [requested]", "> t(arguments=[1]) [done]", "    Blocked by r"]
