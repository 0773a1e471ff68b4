import queue
import threading
import time

from agentnotify_nb.workers import transport
from agentnotify_nb.workers.messages import Ping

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
