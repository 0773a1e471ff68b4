"""A parent waits for no child, and a child starts nothing under rules that are out of date."""

import multiprocessing

import pytest

import agentnotify_nb as an
from agentnotify_nb.workers import changes, children
from agentnotify_nb.workers.child import ParentLink

from ..support import until
from ..support.agents import Strands
from . import jobs


@pytest.fixture
def finish():
    """A child holds its GIL until this is called. It then refunds, and the result is returned."""
    an.configure(ask=False)
    context = multiprocessing.get_context("spawn")
    (go_out, go), (results, results_in) = context.Pipe(False), context.Pipe(False)
    child = context.Process(target=jobs.refund_when_told, args=(go_out, results_in))
    child.start()
    results.recv_bytes()
    until(lambda: an.history(type="notice"))
    yield lambda: go.send_bytes(b"1") or results.recv()
    child.kill()
    child.join()


@pytest.fixture
def waits_for_children(monkeypatch):
    """The timeouts of the parent's waits for its children's replies."""
    found, wait = [], children.wait

    def noting(futures, timeout):
        found.append(timeout)
        return wait(futures, timeout)

    monkeypatch.setattr(children, "wait", noting)
    return found


def test_runs_and_new_rules_wait_for_no_child_yet_hold_for_its_next_call(
    finish, waits_for_children, model
):
    model.play([])
    an.watch(Strands(model.url).agent, block="delete_*")("go")
    an.configure(block="refund")
    assert waits_for_children == []
    assert "policy blocked" in finish()


def test_a_silent_child_is_waited_for_briefly_and_once(finish, waits_for_children, session):
    session.links.children.wait_for_events()
    assert max(waits_for_children) <= 0.1
    waits_for_children.clear()
    session.links.children.wait_for_events()
    assert waits_for_children == []


def test_a_child_knows_when_a_change_has_not_come(monkeypatch):
    monkeypatch.setattr(changes, "_WAIT_SECONDS", 0)
    parent, child, sent = changes.SentChanges(), changes.ReceivedChanges(), []
    parent.open()
    parent.add(sent.append)
    child.receive(sent[0])
    assert child.catch_up()
    parent.mark()
    assert not child.catch_up()
    child.receive(sent[1])
    assert child.catch_up()


def test_a_run_that_is_open_in_a_child_gets_new_rules_before_its_next_call(session):
    parent, link = changes.SentChanges(), ParentLink(session, lambda message: None, lambda: None)
    parent.open()
    session.links.add_parent(link)
    parent.add(link.receive)
    parent.remove(link.receive)
    with an.task("Open"):
        parent.mark()
        with pytest.raises(an.ToolDenied, match="did not send the latest"):
            jobs.refund(1)


def test_calls_are_blocked_while_a_change_is_missing(session):
    parent = changes.SentChanges()
    parent.open()
    link = ParentLink(session, lambda message: None, lambda: None)
    session.links.add_parent(link)
    parent.add(link.receive)
    assert jobs.job(1) == (1, "hunter2222")
    parent.remove(link.receive)
    parent.mark()
    assert "did not send the latest" in jobs.job(1)
