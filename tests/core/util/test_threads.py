import os
import re
import sys
import threading
import time
from collections import deque

import pytest

from agentnotify_nb.core.util.threads import BackgroundLoop, Condition

from ...support import ROOT, until
from ...support.recording import run_script


class Queue:
    """Keeps each item that its loop has taken, with the thread that took it."""

    def __init__(self, **options):
        self.waiting, self.taken, self.may_go = deque(), [], threading.Event()
        self.loop = BackgroundLoop("test", self.step, lambda: self.waiting, **options)
        self.may_go.set()

    def put(self, item):
        self.waiting.append(item)
        return self.loop.wake()

    def step(self):
        self.taken.append((self.waiting.popleft(), threading.current_thread()))
        self.may_go.wait()

    def items(self):
        return [item for item, _ in self.taken]


def test_no_python_code_runs_in_which_an_interrupt_could_keep_the_lock():
    condition, events = Condition(), []
    sys.setprofile(lambda frame, event, _: events.append(event))
    with condition:
        pass
    sys.setprofile(None)
    assert "call" not in events


def test_no_item_is_missed_as_threads_end_and_start():
    queue = Queue()
    for number in range(300):
        queue.put(number)
        until(lambda: not queue.waiting or len(queue.taken) % 3)
    until(lambda: not queue.loop.is_running)
    assert queue.items() == list(range(300))


def test_a_lingering_thread_serves_the_next_item_until_it_is_retired():
    queue = Queue(linger=600)
    for item in "ab":
        queue.put(item)
        until(lambda: not queue.waiting)
    queue.loop.retire(time.monotonic() + 60)
    queue.put("c")
    until(lambda: len(queue.taken) == 3)
    queue.loop.close()
    first, second, third = (thread for _, thread in queue.taken)
    assert first is second
    assert third is not first


def test_a_closed_loop_finishes_its_step_and_takes_nothing_more():
    queue = Queue(linger=600)
    queue.may_go.clear()
    queue.put("a")
    queue.put("b")
    ((_, thread),) = until(lambda: queue.taken)
    queue.loop.close()
    queue.may_go.set()
    thread.join(60)
    assert not thread.is_alive()
    assert not queue.put("c")
    assert queue.items() == ["a"]


def test_only_a_required_loop_raises_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    with monkeypatch.context() as at_exit:
        at_exit.setattr(threading.Thread, "start", refuse)
        assert not Queue().put("a")
        with pytest.raises(RuntimeError):
            Queue(required=True).put("a")


def test_an_interrupt_as_the_thread_starts_leaves_one_thread_at_work(monkeypatch):
    start, started, queue = threading.Thread.start, [], Queue(linger=600)

    def interrupted(thread):
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    with queue.loop.changed:  # So that the first thread does nothing before the second starts.
        with monkeypatch.context() as patched:
            patched.setattr(threading.Thread, "start", interrupted)
            with pytest.raises(KeyboardInterrupt):
                queue.put("a")
        queue.put("b")
    started[0].join(60)
    assert not started[0].is_alive()
    until(lambda: queue.items() == ["a", "b"])
    queue.loop.close()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_starts_a_thread_of_its_own():
    done = run_script(
        """
        import os
        from tests.core.util.test_threads import Queue, until
        queue = Queue(linger=600)
        queue.put("parent")
        until(lambda: queue.taken)
        if os.fork() == 0:
            queue.put("child")
            until(lambda: len(queue.taken) == 2, 30)
            print(*queue.items(), flush=True)
            os._exit(0)
        os.wait()
        """
    )
    assert done.stdout == "parent child\n", done.stderr


def test_no_other_module_makes_a_thread():
    sources = (ROOT / "agentnotify_nb").rglob("*.py")
    makers = [path.name for path in sources if re.search(r"\bThread\(", path.read_text("utf-8"))]
    assert makers == ["threads.py"]
