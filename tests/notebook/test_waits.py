"""A wait for a person is not a model's or a tool's time. The events carry made-up times."""

from datetime import datetime, timedelta, timezone

import msgspec
import pytest

import agentnotify_nb as an
from agentnotify_nb.core.redaction.secrets import Masker
from agentnotify_nb.timeline.model import Timeline

START, END = an.GenerationStart(generation_id="g"), an.GenerationEnd(generation_id="g")


def question(ticket, asked, answered, **about):
    about = {"name": "question", "ticket": ticket, **about}
    resolved = an.InterventionResolved(outcome="answered", **about)
    return [(asked, an.HumanIntervention(**about)), (answered, resolved)]


def first_row(*timed, is_live=False):
    timeline, zero = Timeline(), datetime(2030, 1, 1, tzinfo=timezone.utc)
    if is_live:
        timeline.hold([])
    for seconds, event in sorted(timed, key=lambda pair: pair[0]):
        stamped = msgspec.structs.replace(event, timestamp=zero + timedelta(seconds=seconds))
        timeline.add(stamped, Masker())
    return timeline.rows[0]


def test_a_hooks_questions_are_not_the_models_time():
    row = first_row((0, START), *question("a", 1, 5), *question("b", 5, 7), (9, END))
    assert row.seconds == 3
    assert row.view()["bar"] == [("model", 0, 9), ("wait", 1, 7)]


@pytest.mark.parametrize(
    "other",
    [
        question("a", 1, 12),
        question("a", 1, 5, task_id="other"),
        question("a", 1, 5, agent="other"),
        question("a", 1, 5, name="budget"),
    ],
)
def test_another_threads_question_takes_nothing_from_a_model_call(other):
    row = first_row((0, START), *other, (9, END))
    assert row.seconds == 9
    assert row.view()["bar"] == [("model", 0, 9)]


def test_a_budget_prompt_and_an_approval_are_one_wait_in_a_tools_bar():
    call = {"tool_name": "t", "tool_call_id": "c"}
    row = first_row(
        (0, an.ToolStart(**call)),
        *question("a", 1, 5, name="budget"),
        *question("b", 6, 8, name="approval", **call),
        (9, an.ToolEnd(elapsed_ms=1000, **call)),
    )
    assert row.view()["bar"] == [("tool", 0, 9), ("wait", 1, 8)]


def test_a_slow_rule_is_no_wait_for_a_person():
    call = {"tool_name": "run_sql", "tool_call_id": "c"}
    row = first_row((0, an.ToolStart(**call)), (2, an.ToolEnd(**call, elapsed_ms=10)), is_live=True)
    assert row.view()["bar"] == [("tool", 0, 2)]
