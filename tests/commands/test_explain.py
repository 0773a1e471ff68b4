"""`explain`, as a function, a command and a magic."""

import json

import pytest

import agentnotify_nb as an
from agentnotify_nb.commands.context import CommandError

from ..support.agents import Strands
from ..support.recording import HOSTILE, Person

RULES = {
    "allow": "shell(command runs git status *)",
    "block": "shell(command runs git push *)",
    "otherwise": "ask",
}


@pytest.mark.parametrize(
    ("line", "verdict", "rule", "words"),
    [
        ("git status", "allow", RULES["allow"], f"is allowed by {RULES['allow']}."),
        ("git status; rm -r b", "ask", "otherwise", "`rm -r b` is not allowed by any rule"),
        ("cd a && git push", "block", RULES["block"], "`git push`"),
    ],
)
def test_it_names_the_rule_and_the_part_that_decided(line, verdict, rule, words):
    found = an.explain("shell", {"command": line}, **RULES)
    assert found.verdict == verdict
    assert found.rule == rule
    assert str(found).startswith(f'shell(command="{line}") ')
    assert words in str(found)
    assert repr(found) == str(found)


def test_the_given_rules_add_to_those_in_force_for_this_call_only():
    an.configure(block="drop", otherwise="ask")
    assert an.explain("drop", {}, allow="drop", block="other").verdict == "block"
    assert an.explain("read", {}, allow="read").verdict == "allow"
    assert an.explain("read", {}).verdict == "ask"


def test_predicates_run_but_no_hook_tool_prompt_or_event(seen):
    ran, person = [], Person()

    def is_big(event):
        return event.arguments["amount"] > 5

    @an.guard(ask=is_big, hooks=lambda event: ran.append("hook"), responder=person)
    def refund(amount=9):
        ran.append("tool")

    found = an.explain("refund", {}, agent=refund)
    assert found.rule == "is_big"
    assert str(found).startswith("refund(amount=9) needs approval.")
    assert "Hooks were not run" in str(found)
    assert ran == []
    assert person.asked == []
    assert seen.types() == []
    assert "Hooks" not in str(an.explain("refund", {}))


@pytest.mark.parametrize("password", ["made-up-Zx81Qp0w7", "hun"])
def test_secrets_are_masked_and_text_stays_text(password):
    found = an.explain("log_in", {"password": password, "note": HOSTILE}, ask="*(password=*)")
    assert password not in str(found)
    assert "\x1b" not in str(found)


def test_a_grant_is_mentioned_but_not_tried():
    size = an.guard(len, responder=Person(always=True))
    assert "Grants" not in str(an.explain("len", {"obj": "a"}, agent=size))
    size("a")
    assert "Grants were not tried" in str(an.explain("len", {"obj": "a"}, agent=size))


def test_a_method_is_bound_with_its_object_and_every_kind_of_parameter():
    class Files:
        def __init__(self, cwd=None):
            self.cwd = cwd

        @an.guard(allow="read(path under .)", otherwise="ask")
        def read(self, path, /, *more, mode="r", **rest):
            pass

    found = an.explain("read", {"path": "a", "more": ["b"], "x": 1}, agent=Files().read)
    assert str(found).startswith('read(path="a", more=["b"], mode="r", x=1) is allowed by')
    assert an.explain("read", {"path": "a"}, agent=Files("/srv").read).verdict == "ask"


def test_an_agents_tool_gets_defaults_and_conversions(model):
    agent = an.watch(Strands(model.url).agent, block="delete_file(force=true)")
    assert an.explain("delete_file", {"path": "a", "force": "yes"}, agent=agent).verdict == "block"
    assert "force=false) is allowed" in str(an.explain("delete_file", {"path": "a"}, agent=agent))
    assert an.explain("delete_file", {"path": "a", "force": True}).verdict == "allow"
    assert "Did you mean 'refund'?" in str(an.explain("refnud", {}, agent=agent))
    with pytest.raises(an.ConfigError, match=r"not a valid call of refund \(amount: Field"):
        an.explain("refund", {}, agent=agent)


def test_a_sub_agents_tool_has_the_rules_of_both_agents(model):
    inner = an.watch(Strands(model.url).agent, ask="refund")

    def delegate() -> str:
        """Hand over."""
        return str(inner("go"))

    lead = an.watch(Strands(model.url, [delegate]).agent, block="refund(amount > 50)")
    assert str(an.explain("refund", {"amount": "5"}, agent=lead)).startswith(
        "refund(amount=5) need"
    )
    assert an.explain("refund", {"amount": 51}, agent=lead).verdict == "block"


def test_mistakes_name_their_cause(model):
    with pytest.raises(an.ConfigError, match="this Agent is neither"):
        an.explain("refund", {}, agent=Strands(model.url).agent)
    with pytest.raises(an.ConfigError, match="is named abs, not len"):
        an.explain("len", {}, agent=an.guard(abs))
    with pytest.raises(an.ConfigError, match="Did you mean 'allow'"):
        an.explain("a", {}, alow="a")
    with pytest.raises(TypeError, match="a dict of its arguments"):
        an.explain("shell", "ls")


def test_the_command_adds_to_the_configs_rules(command, tmp_path, monkeypatch, home):
    (path := tmp_path / "config.json").write_text(json.dumps({"agentnotify": RULES}))
    monkeypatch.setenv("AGENTNOTIFY_CONFIG", str(path))
    assert " is blocked. " in command("explain", "shell", "command=git push").out
    assert " needs approval. " in command("explain", "shell", "command=ls").out
    done = command("explain", "shell", "command=ls", "--allow", "shell(command runs ls *)")
    assert done.out == 'shell(command="ls") is allowed by shell(command runs ls *).\n'
    assert not home.exists()


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        *((text, text) for text in ("5", "true", "null", '["a", 1]', '{"a": 1}', '"5"')),
        *((text, json.dumps(text)) for text in ("007", "NaN", "[a", "a=b", '"ls"', "")),
    ],
)
def test_a_value_is_text_unless_it_is_json(command, typed, shown):
    assert command("explain", "f", f"x={typed}").out.startswith(f"f(x={shown}) ")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ls"], "takes KEY=VALUE"),
        (["--ask", "x=1"], "--ask takes a rule, such as 'TOOL(x=1)'"),
        (["--allow", "f(x > y)"], "not a number"),
    ],
)
def test_a_mistake_in_the_command_is_one_line(command, words, cause):
    done = command("explain", "f", *words)
    assert done.code == 2
    assert cause in done.err


def test_the_magic_takes_an_agent_by_name(magic):
    size = an.guard(len)
    assert "needs approval" in magic("explain len obj=a --agent size", size=size)
    assert "is allowed" in magic("explain len obj=a")
    with pytest.raises(CommandError, match="no variable 'other'"):
        magic("explain len --agent other")
