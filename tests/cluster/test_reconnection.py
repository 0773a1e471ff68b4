"""A client whose connection breaks, and which connects again. scripts/dask_hosts has real partitions."""

import asyncio
import io
import sys
import threading
from contextlib import contextmanager

import pytest
from distributed import Client, SchedulerPlugin

import agentnotify_nb as an
from agentnotify_nb import session as sessions
from agentnotify_nb.cluster import batches, plugin
from agentnotify_nb.core.policy.scopes import is_gated
from agentnotify_nb.workers import child

from ..support import until
from ..support.recording import Person, in_thread, prompts
from ..workers import jobs


@pytest.fixture
def other(cluster):
    """A second client, which stays connected and watches nothing."""
    with Client(cluster, set_as_default=False) as connected:
        yield connected


@contextmanager
def dropped(cluster, client):
    may_connect, connect = threading.Event(), client._ensure_connected

    async def connect_later(timeout):
        while not (may_connect.is_set() or client.status == "closed"):
            await asyncio.sleep(0.01)
        await connect(timeout)

    client._ensure_connected = connect_later
    client.loop.add_callback(client.scheduler_comm.comm.abort)
    until(lambda: client.status == "connecting")
    until(lambda: client.id not in cluster.scheduler.client_comms)
    try:
        yield
    finally:
        may_connect.set()
    until(lambda: client.status != "connecting")


class LogsWhileAClientConnects(SchedulerPlugin):
    """As if a worker's event came at the worst moment."""

    def __init__(self, topic):
        self.topic = topic

    def add_client(self, scheduler, client):
        batch = "nowhere", "no link", 0, b""
        asyncio.get_running_loop().call_soon(scheduler.log_event, self.topic, batch)


def emit(*texts):
    for text in texts:
        an.emit(text)


def texts(seen):
    return [event.text for event, _ in seen.sent if isinstance(event, an.Notice)]


def printed(capture, text):
    pieces = []
    until(lambda: pieces.append(capture.readouterr().err) or text in "".join(pieces))


def lose_patience():
    sys.stderr = io.StringIO()
    plugin._ABSENCE_SECONDS = batches._OVERDUE_SECONDS = 0


def worker_stderr():
    return sys.stderr.getvalue()


def unconfirmed(dask_worker):
    return dask_worker._agentnotify._sent.unconfirmed_events()


def note_rules_while_unpickling():
    """Whether a call would be gated, each time that the worker begins to read new rules."""
    unpack, plugin.was_gated = child.unpack, []

    def noting(data):
        plugin.was_gated.append(is_gated(sessions.current().scopes()))
        return unpack(data)

    child.unpack = noting


def repeat_the_first_batch(dask_worker):
    link_id = dask_worker._agentnotify._sent.link_id
    plugin.receive(link_id, 1, b"This raises if it is read.", dask_worker)


def test_after_a_gap_events_arrive_once_and_in_order_and_workers_ask_again(
    cluster, client, other, seen, waits
):
    an.watch(client, ask="refund")
    asking = other.submit(jobs.job, 1)
    (prompt,) = prompts(1)
    other.submit(emit, "before").result()
    cluster.scheduler.add_plugin(LogsWhileAClientConnects(client._agentnotify_cluster._topic))
    with dropped(cluster, client):
        assert "nobody can be asked" in asking.result()
        until(lambda: prompt.outcome)
        other.submit(emit, "during", "the gap").result()
    other.submit(emit, "after").result()
    until(lambda: "after" in texts(seen))
    assert texts(seen) == ["before", "during", "the gap", "after"]
    until(lambda: not any(other.run(unconfirmed).values()))

    assert an.flush()
    other.run(repeat_the_first_batch)
    asking = client.submit(jobs.job, 2)
    prompts(1)[0].deny("Not today.")
    assert "Not today." in asking.result()


def test_a_worker_that_gives_up_counts_its_loss_and_later_gets_the_new_rules(
    cluster, client, other
):
    an.watch(client, block="drop_table")
    other.run(note_rules_while_unpickling)
    with dropped(cluster, client):
        other.run(emit, "one", "two")
        until(lambda: all(number == 2 for number in other.run(unconfirmed).values()))
        other.run(lose_patience)
        until(lambda: "2 events may not have reached" in str(other.run(worker_stderr)))
        an.watch(client, ask="refund", responder=Person("deny", "Not today."))
        submitting = in_thread(client.submit, jobs.job, 1)
    assert "Not today." in submitting.result().result()
    (was_gated,) = other.run(lambda: plugin.was_gated).values()
    assert set(was_gated) == {True}


def test_a_gap_neither_hides_an_unwatch_nor_a_lost_scheduler(cluster, client, other, waits, capsys):
    an.watch(client, block="refund")
    with dropped(cluster, client):
        an.unwatch(client)
    until(lambda: cluster.scheduler.get_metadata([plugin.NAME], None) is None)
    assert plugin.NAME not in cluster.scheduler.worker_plugins

    an.watch(other, ask="refund")
    asking = client.submit(jobs.job, 1)
    (prompt,) = prompts(1)
    with dropped(cluster, other):
        until(lambda: prompt.outcome)
        other.close()
        printed(capsys, "The Dask client lost its scheduler")
    assert "nobody can be asked" in asking.result()
