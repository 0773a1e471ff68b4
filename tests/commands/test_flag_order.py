"""Flags may come before, between or after a command's other words."""

from itertools import permutations

import pytest

import agentnotify_nb as an
from agentnotify_nb.commands.context import CommandError

from ..support.agents import Strands
from ..support.recording import Person


def every_order(words, *flags):
    """The words keep their order. Each flag keeps its values."""
    parts = [*words, *flags]
    orders = (o for o in permutations(parts) if [p for p in o if p in words] == words)
    return [" ".join(order) for order in orders]


@pytest.mark.parametrize("line", every_order(["TICKET"], "--set amount=6 note=a", "--reason why"))
def test_approve_takes_an_edit_and_a_reason(command, asker, line):
    ticket = asker.ask(5).ticket
    assert command("approve", *line.replace("TICKET", ticket).split()).code == 0
    asker.result.result()
    (decision,) = an.history(type="intervention_resolved")
    assert decision["edited_arguments"] == {"amount": 6, "note": "a"}
    assert decision["reason"] == "why"


@pytest.mark.parametrize(
    ("name", "line", "outcome"),
    [
        ("approve", "--set amount=6 TICKET --set note=a", "edited"),
        ("approve", "--set amount=6 TICKET note=a", "edited"),
        ("approve", "--grant exact --keep session --set amount=6 TICKET", "edited"),
        ("deny", "--reason why TICKET", "denied"),
        ("stop", "--reason why TICKET", "stopped"),
        *(("respond", line, "responded") for line in every_order(["TICKET", "5"], "--json")),
        ("respond", "-- TICKET --set", "responded"),
    ],
)
def test_each_command_that_settles_a_prompt(command, asker, name, line, outcome):
    ticket = asker.ask(5).ticket
    assert command(name, *line.replace("TICKET", ticket).split()).code == 0
    asker.result.exception()
    assert an.history(type="intervention_resolved")[0]["outcome"] == outcome


@pytest.mark.parametrize(
    "line", every_order(["shell", "a=1", "b=2"], "--block drop_* shell(b=2)", "--otherwise ask")
)
def test_explain_tells_its_tool_and_arguments_from_rules(command, line):
    said = command("explain", *line.split()).out
    assert said.startswith(("shell(a=1, b=2) is blocked", "shell(b=2, a=1) is blocked"))


@pytest.mark.parametrize(
    "line", every_order(["kit.agent"], "--ask refund delete_file", "--budget tool_calls=5 tokens=9")
)
def test_watch_tells_its_variable_from_rules(magic, model, line):
    kit = Strands(model.url)
    assert magic(f"watch {line}", kit=kit) == "Watching kit.agent.\n"
    assert an.explain("refund", {"amount": 1}, agent=kit.agent).verdict == "ask"
    assert an.explain("delete_file", {"path": "a"}, agent=kit.agent).verdict == "ask"


@pytest.mark.parametrize("line", every_order(["abs", "len"], "--all"))
def test_revoke_takes_names_on_both_sides_of_a_flag(magic, line):
    guards = [an.guard(tool, responder=Person(always=True)) for tool in (abs, len)]
    guards[0](1), guards[1]("a")
    assert magic(f"revoke {line}").count("Revoked") == 2


def test_nothing_is_guessed_between_two_variables(magic):
    with pytest.raises(CommandError, match=r"NAME could be 'one' or 'two'\. Put it before"):
        magic("watch --ask a one --block b two", one=1, two=2)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("approve --set amount=6", "required: TICKET"),
        ("approve --set amount=6 note=a", "required: TICKET"),
        ("approve --set amount 6 0123456789ab", "--set takes KEY=VALUE"),
        ("approve --set amount=6 0123456789ab --raeson", "unrecognized arguments: --raeson"),
        ("deny 0123456789ab why", "unrecognized arguments: why"),
        ("explain --ask delete_* drop_*", "required: TOOL"),
        ("explain shell --otherwise ask --blok", "unrecognized arguments: --blok"),
    ],
)
def test_a_mistake_is_still_named(command, line, said):
    done = command(*line.split())
    assert done.code == 2
    assert said in done.err
