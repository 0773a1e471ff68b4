import queue
import threading
import time

from agentnotify_nb.workers import transport
from agentnotify_nb.workers.messages import Event, Ping, Source

from ..support import until


def test_one_thread_serves_a_burst_and_a_new_one_takes_over_after_a_rest():
    written = queue.SimpleQueue()
    link = transport.Transport(lambda data: written.put((threading.current_thread(), data)))

    def send(number):
        link.send(Ping(number))
        assert link.flush(time.monotonic() + 60)
        thread, data = written.get_nowait()
        assert transport.messages_in(data) == [Ping(number)]
        return thread

    link.thread.linger = 600
    (first,) = {send(number) for number in range(20)}
    link.thread.linger = 0
    send(20)
    until(lambda: not first.is_alive())
    assert send(21) is not first


def test_events_that_a_stuck_link_drops_are_counted(monkeypatch, capsys):
    monkeypatch.setattr(transport, "_MAX_EVENTS", 3)
    is_writing, may_write = threading.Event(), threading.Event()
    link = transport.Transport(lambda data: is_writing.set() or may_write.wait())
    link.send(Ping(0))
    is_writing.wait()
    for _ in range(10):
        link.send(Event(b"{}", Source()))
    may_write.set()
    assert link.flush(time.monotonic() + 60)
    until(lambda: "7 events never reached the parent process" in capsys.readouterr().err)
