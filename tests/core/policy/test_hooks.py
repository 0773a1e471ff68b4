import asyncio
from collections import namedtuple

import pytest

import agentnotify_nb as an

from ...support.recording import Person, Recorder


class Trace(an.AgentHook):
    def __init__(self, name, log):
        self.name, self.log = name, log

    def on_session_start(self, event):
        self.log.append(f"{self.name} session")

    def on_task_start(self, event):
        self.log.append(f"{self.name} start")

    async def pre_tool_call(self, event):
        self.log.append(f"{self.name} pre")

    def post_tool_call(self, event):
        self.log.append(f"{self.name} post")

    async def on_task_end(self, event):
        self.log.append(f"{self.name} end")


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tool(ran):
    return an.guard(lambda value=1: ran.append(value), ask=False)


def test_hooks_run_in_order_and_end_events_in_reverse(tool):
    log = []
    first = Trace("a", log)
    an.configure(hooks=[first, an.HookChain([Trace("b", log), first])])
    with an.task("t"):
        tool()
    assert ", ".join(log) == (
        "a session, b session, a start, b start, a pre, b pre, b post, a post, b end, a end"
    )


def test_a_chain_stays_live_and_greets_a_late_hook_once(tool):
    log, chain = [], an.HookChain()
    an.configure(hooks=chain)
    chain.add(hook := Trace("a", log))
    chain.add(hook)
    an.configure(hooks=chain)
    tool()
    assert (len(chain), log) == (1, ["a session", "a pre", "a post"])
    chain.remove(hook)
    tool()
    assert (len(chain), len(log)) == (0, 3)
    with pytest.raises(ValueError, match="not in this HookChain"):
        chain.remove(hook)
    with pytest.raises(an.ConfigError, match="itself"):
        chain.add(an.HookChain(chain))


def test_a_chain_alone_gives_the_strictest_verdict_and_ends_at_a_block():
    event = an.ToolStart(tool_name="t")
    chain = an.HookChain(lambda e: an.Allow(), lambda e: an.RequireApproval("hm"), lambda e: None)
    assert asyncio.run(chain.invoke(event)) == an.RequireApproval("hm")
    chain.add(lambda e: an.Block("no"))
    chain.add(lambda e: 1 / 0)
    assert chain.invoke_sync(event) == an.Block("no")
    assert chain.invoke_sync(an.Notice(text="plain callables get ToolStart only")) is None


def raises_key_error(event):
    raise KeyError("oops")


def says_deny(event):
    return "deny"


def says_false(event):
    return False


def forgets_brackets(event):
    return an.Block


@pytest.mark.parametrize("hook", [raises_key_error, says_deny, says_false, forgets_brackets])
def test_a_faulty_hook_denies_is_named_and_ends_the_run(hook, tool, ran, seen):
    an.configure(hooks=hook)
    with an.task("t"):
        with pytest.raises((KeyError, TypeError), match=hook.__name__):
            tool()
        an.configure(hooks=None)
        with pytest.raises((KeyError, TypeError)):
            tool()
    assert ran == []
    assert hook.__name__ in seen.of(an.ToolEnd)[0].reason
    assert seen.one(an.AgentEnd).status == "failed"


def test_an_async_hook_blocks_a_sync_call_even_under_a_running_loop(tool, ran):
    async def blocks(event):
        await asyncio.sleep(0)
        return an.Block("not today")

    async def main():
        tool()

    an.configure(hooks=blocks)
    for call in (tool, lambda: asyncio.run(main())):
        with pytest.raises(an.ToolDenied, match="not today"):
            call()
    assert ran == []


def test_a_verdict_from_on_event_is_an_error_rather_than_ignored(tool, ran):
    class Mistaken(an.AgentHook):
        def on_event(self, event):
            return an.Block() if isinstance(event, an.ToolStart) else None

    an.configure(hooks=Mistaken())
    with pytest.raises(TypeError, match="only pre_tool_call"):
        tool()
    assert ran == []


def test_an_error_after_the_tool_ends_the_run_but_the_result_is_recorded(seen):
    class Broken(an.AgentHook):
        def post_tool_call(self, event):
            raise OSError("audit log full")

    with pytest.raises(OSError, match="audit log full"):
        an.guard(lambda: 42, ask=False, hooks=Broken())()
    assert seen.one(an.ToolEnd).output == 42


def test_hooks_see_live_values_and_share_state_that_is_never_sent(tool, seen):
    value, found = object(), []

    def count(event):
        event.state["calls"] = event.state.get("calls", 0) + 1
        found.append((event.arguments["value"], event.state["calls"]))

    an.configure(hooks=count)
    for _ in range(2):
        with an.task("t"):
            tool(value)
            tool(value)
    assert found == [(value, 1), (value, 2)] * 2
    assert all(event.state == {} for event in seen.of())


def test_a_hook_can_put_its_own_question(tool, ran):
    def hook(event):
        return an.Block() if an.ask("Sure?", choices=["yes", "no"]) == "no" else None

    an.configure(hooks=hook, responder=Person("answer", "no"))
    with pytest.raises(an.ToolDenied):
        tool()
    an.configure(responder=Person("stop"))
    with pytest.raises(an.RunStopped):
        tool()
    assert ran == []


@pytest.mark.parametrize(
    "name", ["pre_tool_cal", "before_tool_call", "on_tool_start", "preToolCall"]
)
def test_a_misspelt_method_is_refused_at_registration(name):
    hook = type("Typo", (an.AgentHook,), {name: lambda self, event: an.Block()})()
    with pytest.raises(an.ConfigError, match=f"Typo.{name} would never be called"):
        an.configure(hooks=hook)


def test_helper_methods_are_welcome():
    helpers = dict.fromkeys(["post_to_slack", "report", "_pre_tool"], lambda self: None)
    assert len(an.HookChain(type("Fine", (an.AgentHook,), helpers)())) == 1


@pytest.mark.parametrize(
    ("hook", "words"),
    [(Trace, r"write Trace\(\)"), ("text", "not a hook"), (lambda: None, "one argument")],
)
def test_what_is_no_hook_is_refused(hook, words):
    with pytest.raises(an.ConfigError, match=words):
        an.configure(hooks=hook)


def test_notify_sends_its_message_on_a_redacted_event_and_never_ends_the_run(capsys):
    backend = Recorder()
    hooks = [
        an.notify(an.ToolStart, "fixed {text}", backend=backend),
        an.notify(an.ToolEnd, lambda event: f"got {event.output}", backend=backend),
        an.notify("tool_ended", lambda event: 1 / 0),
    ]
    echo = an.guard(lambda password: password, ask=False, hooks=hooks)
    assert echo("hunter22") == "hunter22"
    assert backend.messages() == ["fixed {text}", "got [redacted]"]
    stderr = capsys.readouterr().err
    assert "ZeroDivisionError" in stderr
    assert "Finished tool: <lambda>" in stderr


def test_a_hook_that_takes_no_weak_reference_is_started_once():
    class Greeted(namedtuple("Greeted", "log"), an.AgentHook):
        def on_session_start(self, event):
            self.log.append(event.type)

    hook = Greeted([])
    for _ in range(2):
        an.configure(hooks=[hook])
    assert hook.log == ["session_started"]
