"""Real clusters of separate worker processes, on loopback."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

import agentnotify_nb as an
from agentnotify_nb.core.prompts.prompt import prompt_of

from ..support import until
from ..support.recording import Person, prompts, running
from ..workers import jobs
from .sweep import CLUSTER, run_agent, shipped


def test_conditions_and_a_granted_rule_hold_on_a_worker(client, log):
    person = Person(grant="ship(order < 20)")
    an.watch(client, ask="ship(order >= 10)", block="ship(order > 20)", responder=person)
    results = [client.submit(run_agent, n, log, gated_every=1).result() for n in (10, 11, 21)]
    assert "policy blocked" in results[-1]
    assert shipped(log) == [10, 11]
    assert len(person.asked) == 1


def test_agents_and_guards_on_every_worker_obey_report_and_ask_here(
    cluster, client, log, seen, waits, home, receiver
):
    channel = an.WebhookNotificationBackend(
        receiver.url, secret="made-up-secret", events="task_completed"
    )
    assert an.watch(client, ask="ship", block="ship(order=20)", notifications=channel) is client
    early = set(client.nthreads())
    cluster.scale(2)
    client.wait_for_workers(2)
    for worker in client.nthreads():
        futures = client.map(run_agent, [1, 10, 20], log=log, workers=[worker], pure=False)
        (prompt,) = prompts(1)
        assert (prompt.agent, prompt.approve({"order": 11 + (worker in early)})) == ("clerk", True)
        assert [text[:17] for text in client.gather(futures)] == [
            "fine",
            "shipped",
            "The user's policy",
        ]
    assert (shipped(log), [end.tokens for end in seen.of(an.AgentEnd)]) == ([11, 12], [240] * 6)
    assert (len(receiver.accepted), len(list((home / "journal").iterdir()))) == (6, 1)
    plugins = b"".join(
        client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins.values()))
    )
    assert (b"ship" in plugins, b"made-up" in plugins) == (True, False)

    an.watch(client, ask="refund")
    asking = client.submit(jobs.job, 3)
    (prompt,) = prompts(1)
    assert prompt.arguments["password"] == "[redacted]"
    assert prompt_of(prompt).revealable == []  # The scheduler would keep the value in its log.
    prompt.deny()
    asking.result()

    an.configure(block="refund")
    assert "policy blocked" in client.submit(jobs.job, 1).result()
    an.configure(block=None)
    an.watch(client, ask="*", responder=Person("stop"))
    assert isinstance(client.submit(jobs.job, 2).exception(), an.RunStopped)
    an.unwatch(client)
    before = len(seen.of())
    assert (client.submit(run_agent, 30, log).result(), len(seen.of())) == ("shipped", before)


def test_a_dead_workers_prompt_is_withdrawn_and_its_task_asks_again(
    client, log, seen, waits, capsys
):
    an.watch(client, ask="ship")
    future = client.submit(run_agent, 10, log)
    (first,) = prompts(1)
    os.kill(*client.run(os.getpid).values(), signal.SIGKILL)
    (second,) = until(lambda: [p for p in an.pending() if p is not first], 90)
    assert (first.approve(), shipped(log), second.approve()) == (False, [], True)
    assert (future.result(), shipped(log)) == ("shipped", [10])
    assert [end.status for end in seen.of(an.AgentEnd)] == ["lost", "completed"]
    assert "The scheduler lost the Dask worker" in capsys.readouterr().err


def test_a_lost_notebook_denies_and_a_second_one_must_wait_its_turn(cluster, client, log):
    source = f"from distributed import Client; an.watch(Client({cluster.scheduler_address!r}), ask='ship', unattended='wait')"
    waiting = (
        "import time\nwhile not an.pending(): time.sleep(0.01)\nprint('asked'); time.sleep(600)"
    )
    with running(f"{source}; print('watching')\n{waiting}") as notebook:
        assert notebook.stdout.readline() == "watching\n"
        with pytest.raises(an.ConfigError, match="Another client watches"):
            an.watch(client)
        future = client.submit(run_agent, 10, log)
        assert notebook.stdout.readline() == "asked\n"
    assert ("has left the cluster" in future.result(), shipped(log)) == (True, [])
    an.watch(client, ask="ship", responder=Person())
    assert client.submit(run_agent, 20, log).result() == "shipped"


def test_a_lost_scheduler_withdraws_the_prompt_and_runs_nothing(cluster, client, log, seen, waits):
    an.watch(client, ask="ship")
    future = client.submit(run_agent, 10, log)
    (prompt,) = prompts(1)
    cluster.sync(cluster.scheduler.close)
    cluster.shutdown_scheduler = False  # Else teardown spends 30 s trying to reach it.
    until(lambda: prompt.outcome, 90)
    assert (prompt.approve(), shipped(log), future.status == "finished") == (False, [], False)


def test_pause_holds_the_workers_and_stop_takes_back_what_has_not_begun(
    client, log, steering, seen, waits
):
    an.watch(client, ask="ship")
    futures = client.map(run_agent, range(0, 120, 10), log=log)
    first, *_ = prompts(4)
    steering.apply("pause")
    assert an.flush()
    first.approve()
    until(lambda: shipped(log) and client.run(paused_calls) != dict.fromkeys(client.nthreads(), 0))
    assert seen.of(an.AgentEnd) == []
    steering.apply("stop")
    until(lambda: all(future.done() for future in futures))
    assert ("finished" in {future.status for future in futures}, len(shipped(log))) == (False, 1)


def in_a_pool():
    with ThreadPoolExecutor() as pool:
        return pool.submit(an.guard(abs, ask=False), 1).result()


async def as_a_coroutine():
    return an.guard(abs, ask=False)(1)


def paused_calls():
    from agentnotify_nb import session

    return session.current().cell_context().steering.paused_calls


def test_workers_that_are_threads_obey_the_clients_rules_and_nothing_else_does(log, seen):
    with (
        LocalCluster(processes=False, protocol="tcp", **CLUSTER) as cluster,
        Client(cluster) as client,
    ):
        an.watch(client, block="ship")
        assert "policy blocked" in client.submit(run_agent, 10, log).result()
        assert (run_agent(20, log), seen.one(an.AgentEnd).agent) == ("shipped", "clerk")
        an.watch(client, block="abs")
        for task in (in_a_pool, as_a_coroutine):
            assert isinstance(client.submit(task).exception(), an.ToolDenied)
        lock = threading.Lock()
        with pytest.raises(an.ConfigError, match="cannot be pickled"):
            an.watch(client, ask=lambda call: lock.locked())
