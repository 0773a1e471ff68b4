"""Whole processes: their start, their exit and their forks."""

import sys

import pytest

import agentnotify_nb as an

from .support.agents import Strands
from .support.recording import run_script

PRELUDE = """
import asyncio, os, sys
import agentnotify_nb as an

class Slow(an.NotificationBackend):
    async def send(self, event, message):
        await asyncio.sleep(0.001)
        print(event.type, getattr(event, "success", ""), flush=True)
    async def aclose(self):
        print("closed")

class Hook(an.AgentHook):
    def on_session_end(self, event):
        print("hook", event.success, file=sys.stderr)

an.configure(notifications=Slow(), hooks=Hook())
"""


@pytest.mark.parametrize(("ending", "success"), [("", True), ("raise KeyError", False)])
def test_exit_delivers_what_is_left_and_ends_the_session(ending, success):
    done = run_script(f"{PRELUDE}\nfor n in range(200): an.emit(str(n))\n{ending}")
    lines = [line.strip() for line in done.stdout.splitlines()]
    assert lines == ["session_started", *["notice"] * 200, f"session_ended {success}", "closed"]
    assert f"hook {success}" in done.stderr


def test_the_session_ends_even_if_the_backend_worker_has_retired():
    done = run_script(
        "import agentnotify_nb.delivery.worker as worker; worker.IDLE_EXIT = 0.01\n"
        f"{PRELUDE}\nimport threading\n"
        "for thread in threading.enumerate(): thread.name.endswith('Slow') and thread.join()"
    )
    assert done.stdout.split() == ["session_started", "session_ended", "True", "closed"]


def test_backends_are_closed_even_from_inside_a_running_event_loop():
    done = run_script(
        f"{PRELUDE}\nasync def main(): an.session.current().close()\nasyncio.run(main())"
    )
    assert done.stdout.split() == ["session_started", "session_ended", "True", "closed"]
    assert done.stderr == "hook True\n"


def test_exit_is_bounded_and_says_what_a_stuck_backend_never_got():
    done = run_script(
        """
        import threading, agentnotify_nb as an, agentnotify_nb.session
        agentnotify_nb.session._EXIT_FLUSH = 0.1
        class Stuck(an.NotificationBackend):
            async def send(self, event, message):
                threading.Event().wait()
        an.configure(notifications=Stuck(), notification_events="notice")
        for n in range(7): an.emit("hello")
        """
    )
    assert "7 events never reached Stuck" in done.stderr


def test_a_script_with_no_terminal_is_denied_at_once_and_told_how_to_change_that():
    done = run_script("import agentnotify_nb as an; an.guard(print)('it ran')")
    assert done.stdout == ""
    assert "print was denied as unattended" in done.stderr
    assert "ToolDenied" in done.stderr
    assert 'unattended="wait"' in done.stderr


def test_a_script_is_silent_unless_asked_to_speak():
    done = run_script("import agentnotify_nb as an\nwith an.task('quiet'): an.emit('hello')")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_keeps_the_rules_and_delivers_its_own_events():
    done = run_script(
        f"""{PRELUDE}
an.configure(block="print", notification_events="tool_ended")
guarded = an.guard(print, ask=False)
an.flush()
if os.fork() == 0:
    try:
        guarded("it ran")
    except an.ToolDenied:
        os._exit(0 if an.flush() else 1)
print(os.wait()[1])
"""
    )
    assert done.stdout.split() == ["session_started", "tool_ended", "0", "closed"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_a_prompt_on_a_worker_thread_and_a_late_yes_runs_nothing():
    done = run_script(
        """
        import os, signal, threading, time, agentnotify_nb as an
        from concurrent.futures import ThreadPoolExecutor
        from tests.support.signals import keep_nudging
        keep_nudging()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        asked = []
        class Presser(an.AgentHook):
            def on_event(self, event):
                if event.type == "human_intervention":
                    asked.extend(an.pending())
                    os.kill(os.getpid(), signal.SIGINT)
        an.configure(unattended="wait", hooks=Presser())
        go = threading.Event()
        try:
            with ThreadPoolExecutor() as pool:
                future = pool.submit(lambda: go.wait() and an.guard(print)("it ran"))
                go.set()
                future.result()
        except KeyboardInterrupt:
            print(asked[0].outcome, asked[0].approve(), type(future.exception()).__name__)
        print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
        """
    )
    assert done.stdout.split() == ["cancelled", "False", "RunStopped", "True"], done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_an_agent_on_a_worker_thread_even_with_no_prompt_open(model):
    model.play([("press", {})], [("after", {})])
    done = run_script(
        f"""
        import os, signal, agentnotify_nb as an
        from agentnotify_nb.core.runs.run import current_run
        from tests.support import until
        from tests.support.agents import Strands
        from tests.support.signals import keep_nudging
        keep_nudging()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press():
            "Press Ctrl-C."
            os.kill(os.getpid(), signal.SIGINT)
            until(lambda: current_run.get().halted, 10)
        def after():
            "Must not run."
            print("it ran")
        try:
            an.watch(Strands({model.url!r}, [press, after]).agent)("go")
        except KeyboardInterrupt:
            print(an.history(type="task_failed")[0]["status"])
        """
    )
    assert done.stdout.split() == ["interrupted"], done.stderr


def test_a_process_wide_rule_that_nearly_names_a_tool_gets_a_warning(model):
    an.configure(ask=["delte_file", "meant_for_another_agent"])
    with pytest.warns(UserWarning, match="Did you mean 'delete_file'") as warnings:
        an.watch(Strands(model.url).agent)
    assert [each.category for each in warnings].count(UserWarning) == 1


def test_a_guards_otherwise_is_not_overridden_by_its_default_of_asking():
    tool = an.guard(lambda n: n, allow=lambda call: call.arguments["n"] < 5, otherwise="block")
    assert tool(1) == 1
    with pytest.raises(an.ToolDenied, match="policy blocked"):
        tool(9)
