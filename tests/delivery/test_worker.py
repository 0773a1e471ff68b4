import asyncio
import sys
import threading

import pytest

import agentnotify_nb as an
from agentnotify_nb.delivery import worker

from ..support import until
from ..support.recording import Recorder, in_thread, prompts


class Held(Recorder):
    """Blocks its thread in `send` until it is released."""

    def __init__(self):
        super().__init__()
        self.entered, self.release = threading.Event(), threading.Event()

    async def send(self, event, message):
        self.entered.set()
        self.release.wait()
        await super().send(event, message)


def test_a_stuck_backend_delays_neither_the_agent_nor_another_backend():
    stuck, quick = Held(), Recorder()
    an.configure(notifications=[stuck, quick], notification_events=an.Notice)
    for number in range(100):
        an.emit(str(number))
    until(lambda: len(quick.sent) == 100)
    assert (stuck.sent, an.flush(0)) == ([], False)
    stuck.release.set()
    assert stuck.messages() == quick.messages() == [str(number) for number in range(100)]


@pytest.mark.parametrize(
    "error", [OSError("token=abc123 refused"), SystemExit(), asyncio.CancelledError()]
)
def test_a_backend_that_fails_is_reported_once_and_the_tool_runs(error, capsys):
    class Broken(Recorder):
        async def send(self, event, message):
            if event.type != "notice":
                raise error
            await super().send(event, message)

    tool = an.guard(lambda: "ran", ask=False, notifications=(backend := Broken()))
    assert [tool(), tool()] == ["ran", "ran"]
    an.configure(notifications=backend)
    an.emit("still alive")
    assert backend.messages() == ["still alive"]
    (report,) = capsys.readouterr().err.splitlines()
    assert f"Broken failed ({type(error).__name__}" in report
    assert "abc123" not in report


def test_a_prompt_overtakes_a_backlog(waits, monkeypatch):
    monkeypatch.setattr(worker, "PROMPT_MAX_WAIT", 0)
    an.configure(notifications=(backend := Held()))
    backend.entered.wait()
    for _ in range(50):
        an.emit("chatter")
    an.configure(hooks=an.notify(an.HumanIntervention, backend=(witness := Recorder())))
    in_thread(an.ask, "Anyone?")
    until(lambda: witness.sent)
    backend.release.set()
    assert backend.types()[0] == "human_intervention"
    assert len(prompts(1)) == 1


def test_a_full_backlog_drops_the_oldest_and_says_so(session, monkeypatch, capsys):
    monkeypatch.setattr(worker, "BACKLOG_LIMIT", 3)
    an.configure(notifications=(backend := Held()))
    backend.entered.wait()
    for number in range(10):
        an.emit(str(number))
    backend.release.set()
    assert backend.messages() == ["7", "8", "9"]
    session.close()
    first, last = capsys.readouterr().err.splitlines()
    assert "being dropped" in first
    assert "7 events never reached Held" in last


def test_a_backend_keeps_its_event_loop_when_its_worker_retires(monkeypatch):
    monkeypatch.setattr(worker, "IDLE_EXIT", 0)
    places = []

    class Where(an.NotificationBackend):
        async def send(self, event, message):
            places.append((threading.current_thread(), asyncio.get_running_loop()))

    an.configure(notifications=Where())
    until(lambda: places)[0][0].join()
    an.emit("again")
    assert an.flush()
    (first, loop), (second, same_loop) = places
    assert len({first, second, threading.current_thread()}) == 3
    assert loop is same_loop


def test_backends_add_up_and_false_silences_them(seen):
    own = Recorder()
    an.guard(lambda: None, ask=False, notifications=own)()
    an.guard(lambda: None, ask=False, notifications=False)()
    assert own.types() == seen.types() == ["tool_started", "tool_ended"]


def test_the_filter_and_the_formatter_apply(seen):
    an.configure(
        notification_events=[an.ToolEnd, "task_failed"],
        notification_formatter=lambda event: f"<{event.type}>",
    )
    with an.task("fine"):
        an.guard(lambda: None, ask=False)()
    with pytest.raises(SystemExit), an.task("failing"):
        sys.exit(1)
    assert seen.messages() == ["<tool_ended>", "<task_failed>"]


@pytest.mark.parametrize("formatter", [lambda event: 1 / 0, lambda event: None])
def test_a_broken_formatter_loses_no_message(formatter, seen, capsys):
    an.configure(notification_formatter=formatter)
    an.emit("one")
    an.emit("two")
    assert seen.messages() == ["one", "two"]
    assert capsys.readouterr().err.count("The default text is used") == 1
