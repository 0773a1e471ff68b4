"""Children of multiprocessing and joblib report to their parent, and ask there."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import cloudpickle
import psutil
import pytest

import agentnotify_nb as an
from agentnotify_nb import session as sessions

from ..notebook.conftest import start_kernel as start_kernel
from ..support import ROOT, until
from ..support.agents import Strands
from ..support.recording import Person, prompts, run_script
from . import jobs

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.* may lead to deadlocks")

SCRIPT = """
import multiprocessing.spawn, sys
import agentnotify_nb as an

class Noisy(an.AgentHook):
    def pre_tool_call(self, event):
        an.emit("hooked")

an.configure(hooks=Noisy())

@an.guard(ask=False, on_deny="return")
def refund(amount):
    return amount

if __name__ == "__main__":
    if "preloaded" in sys.argv:  # Later Pythons import the script in the fork server unasked.
        usual = multiprocessing.spawn.get_preparation_data
        multiprocessing.spawn.get_preparation_data = lambda name: {**usual(name), "main_path": __file__}
    an.configure(block="refund(amount=13)", ask=lambda call: call.arguments["amount"] > 1)
    an.configure(responder=lambda prompt: (prompt.stop if prompt.arguments["amount"] == 9 else prompt.approve)())
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print([str(result)[:17] for result in pool.map(refund, [1, 2, 13])])
        try:
            pool.map(refund, [9])
        except an.RunStopped as stop:
            print(stop)
        an.configure(block="refund")
        print(pool.apply(refund, [1])[:17])
    an.flush()
    print(len(an.history(type="tool_ended")), len(an.history(type="notice")), len(an.history(type="session_started")))
"""


@pytest.fixture
def pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor
        sessions.current().cancel_prompts("The test is over.")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver", "forkserver preloaded"])
def test_a_pool_keeps_the_rules_asks_its_parent_and_is_not_hung_by_stop(tmp_path, method):
    (script := tmp_path / "sweep.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, script, *method.split()], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.splitlines() == [
        "['1', '2', \"The user's policy\"]",
        "A person stopped the run.",
        "The user's policy",
        "5 3 1",
    ], done.stderr


def test_a_childs_prompts_are_edited_denied_and_granted_here(pool, seen, waits, session, receiver):
    an.configure(ask="refund", block="refund(amount=13)")
    an.configure(
        hooks=an.notify(an.AgentEnd, "over", backend=an.WebhookNotificationBackend(receiver.url))
    )
    futures = [pool.submit(jobs.job, amount) for amount in (1, 2)]
    first, second = sorted(prompts(2), key=lambda prompt: prompt.arguments["amount"])
    assert first.arguments == {"amount": 1, "password": "[redacted]", "rows": []}
    for edit, cause in [("lots", "amount"), (13, "blocked")]:
        with pytest.raises(ValueError, match=cause):
            first.approve({"amount": edit})
    assert (first.approve({"amount": 5}), first.approve(), second.deny("no", by="root")) == (
        True,
        False,
        True,
    )
    assert (futures[0].result(), "Reason: no" in futures[1].result()) == ((5, "hunter2222"), True)
    assert sorted(end.task_name for end in seen.of(an.AgentEnd)) == ["Job 1", "Job 2"]
    assert {(each.outcome, each.by) for each in seen.of(an.InterventionResolved)} == {
        ("edited", None),
        ("denied", "root"),
    }
    assert (len(seen.of(an.HumanIntervention)), "hunter" in str(seen.sent)) == (2, False)
    assert [body["message"] for body in receiver.bodies()] == ["over"] * 2


def test_a_childs_events_arrive_as_they_were_and_its_question_keeps_its_choices(pool, seen):
    an.configure(responder=Person("answer", "(2,)"))
    assert pool.submit(jobs.report).result() == (2,)
    assert seen.messages()[0] == "Loss is 0.5"
    rows = seen.one(an.ToolEnd).arguments["rows"]
    assert (rows[0].endswith("(5,000 more characters)"), rows[-1]) == (True, "… 201 more")


def test_a_dead_childs_prompt_is_withdrawn_and_its_run_is_lost(pool, seen, waits):
    an.configure(ask="refund")
    pool.submit(jobs.die_while_asking)
    approval, question = sorted(prompts(2), key=lambda prompt: prompt.name)
    question.answer("yes")
    end = until(lambda: seen.of(an.AgentEnd))[0]
    assert (end.status, approval.approve(), seen.one(an.ToolEnd).status) == (
        "lost",
        False,
        "not_run",
    )


def test_a_child_that_is_lost_after_a_yes_may_have_run_the_call(pool, seen, waits):
    an.configure(ask="refund")
    pool.submit(jobs.job, 1)
    (prompt,) = prompts(1)
    (child,) = map(psutil.Process, pool._processes)
    child.suspend()
    until(lambda: child.status() == psutil.STATUS_STOPPED)
    prompt.approve()
    child.kill()
    until(lambda: seen.of(an.AgentEnd))
    assert "may have run" in seen.one(an.ToolEnd).error


def test_with_nobody_here_a_childs_prompt_is_denied_and_a_timeout_closes_both_ends(pool, seen):
    an.configure(ask="refund")
    assert ("unattended" in pool.submit(jobs.job, 1).result(), seen.of(an.HumanIntervention)) == (
        True,
        [],
    )
    an.configure(unattended="wait", ask_timeout=0.05)
    assert "timed out" in pool.submit(jobs.job, 1).result()
    until(lambda: not an.pending())


def test_a_rule_that_cannot_be_pickled_blocks_and_a_mere_observer_does_not(pool):
    class Locking(an.AgentHook):
        lock = threading.Lock()

        def post_tool_call(self, event):
            return None

    an.configure(hooks=(chain := an.HookChain(Locking())))
    assert pool.submit(jobs.job, 1).result() == (1, "hunter2222")
    lock = threading.Lock()
    chain.add(lambda event: lock.locked() or None)
    assert "cannot be pickled" in pool.submit(jobs.job, 1).result()


def test_stop_reaches_a_childs_run(pool, steering, waits, seen):
    an.configure(ask="refund(amount=1)")
    waiting = pool.submit(jobs.job, 1)
    prompts(1)
    steering.apply("stop")
    assert isinstance(waiting.exception(), an.RunStopped)
    assert seen.one(an.AgentEnd).status == "stopped"


def test_pause_holds_an_idle_workers_next_call_and_stop_ends_it_and_those_queued(
    pool, steering, session, seen
):
    assert pool.submit(jobs.refund, 0).result() == (0, "")
    session.steering_of(session.cell_context()).apply("pause")
    assert an.flush()
    futures = [pool.submit(jobs.refund, amount) for amount in range(1, 7)]
    until(lambda: len(seen.of(an.ToolStart)) > 1)
    steering.apply("stop")
    assert all(isinstance(future.exception(), an.RunStopped) for future in futures)
    assert [end.status for end in seen.of(an.ToolEnd)] == ["ok", *["not_run"] * 6]


def test_stop_on_a_childs_card_ends_the_task_around_the_pool_and_no_later_work():
    an.configure(ask="refund(amount=1)", responder=Person("stop"))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with an.task("Sweep"):
            futures = [pool.submit(jobs.refund, amount) for amount in (1, 2, 3)]
            assert all(isinstance(future.exception(), an.RunStopped) for future in futures)
        assert pool.submit(jobs.refund, 4).result() == (4, "")


def test_a_reused_pool_obeys_the_agent_that_is_running_and_no_earlier_one(pool, model):
    def hand_over() -> str:
        """Hand over."""
        return str(pool.submit(jobs.job, 1).result())

    an.configure(otherwise="block")
    model.play([("hand_over", {})], [], [("hand_over", {})])
    an.watch(Strands(model.url, [hand_over]).agent, allow="*")("go")
    assert (model.told()[0].startswith("(1,"), "policy blocked" in hand_over()) == (True, True)
    an.configure(otherwise=None)
    an.watch(Strands(model.url, [hand_over]).agent, block=lambda call: call.tool_name == "refund")(
        "go"
    )
    assert ("policy blocked" in model.told()[0], hand_over().startswith("(1,")) == (True, True)


def test_a_run_whose_rules_were_cleared_meanwhile_binds_no_pool_once_it_has_ended(pool, model):
    def clear_rules() -> str:
        """Clear the rules."""
        an.watch(agent, block=None)
        return "cleared"

    def is_refund(call):
        return call.tool_name == "refund"

    agent = an.watch(Strands(model.url, [clear_rules]).agent, block=is_refund)
    model.play([("clear_rules", {})])
    agent("go")
    an.watch(agent, block=is_refund)
    assert pool.submit(jobs.job, 1).result() == (1, "hunter2222")


def test_a_budget_and_a_hooks_grant_survive_each_arrival_of_the_rules(pool, capsys):
    class Observer(an.AgentHook):
        lock = threading.Lock()

        def post_tool_call(self, event):
            return None

    an.configure(
        hooks=lambda event: an.RequireApproval("Sure?"), responder=(person := Person(always=True))
    )
    by_value = cloudpickle.dumps(an.guard(lambda: "ran", ask=False))
    assert [pool.submit(jobs.call_pickled, by_value).result() for _ in range(4)] == ["ran"] * 4
    assert len(person.asked) == 1
    an.configure(hooks=Observer(), budget=an.Budget(tool_calls=2), responder=None)
    assert "budget is spent" in str(pool.submit(jobs.many).exception())
    assert "only observe" in capsys.readouterr().err


def test_children_that_are_older_than_the_session_are_warned_of():
    done = run_script(
        """
        import multiprocessing, agentnotify_nb as an
        with multiprocessing.get_context("fork").Pool(1):
            an.configure(block="*")
        """
    )
    assert "do not hold there" in done.stderr


def test_a_child_whose_parent_is_killed_denies(tmp_path):
    source = """
import multiprocessing, os, time, agentnotify_nb as an
from tests.workers import jobs
an.configure(ask="refund", unattended="wait")
for _ in "ab": multiprocessing.get_context("fork").Process(target=lambda: print(jobs.job(1), flush=True)).start()
while len(an.pending()) < 2: time.sleep(0.01)
os.kill(os.getpid(), 9)
"""
    done = run_script(f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{source}")
    assert done.stdout.count("The parent process has gone") == 2


def test_a_guard_pickled_by_value_takes_the_rules_along_and_no_channel(receiver):
    an.configure(block="<lambda>(n=13)", notifications=an.WebhookNotificationBackend(receiver.url))
    channel = an.WebhookNotificationBackend(receiver.url, secret="made-up-secret")
    tool = an.guard(
        lambda n: n,
        ask=False,
        on_deny="return",
        notifications=channel,
        hooks=an.notify("all", backend=channel),
    )
    data = cloudpickle.dumps(tool)
    assert (receiver.path.encode() in data, b"made-up-secret" in data) == (False, False)
    done = run_script(f"import pickle; tool = pickle.loads({data!r}); print(tool(1), tool(13))")
    assert done.stdout.startswith("1 The user's policy blocked"), done.stderr
    assert (pickle.loads(data)(2), an.flush(), "tool_ended" in receiver.types()) == (2, True, True)


@pytest.mark.kernel
def test_joblib_workers_ask_in_the_cell_that_uses_them_and_share_one_grant(start_kernel):
    kernel = start_kernel()
    kernel.run(
        "import agentnotify_nb as an, joblib\n@an.guard\ndef double(n): return 2 * n\n"
        "def sweep(*numbers): return joblib.Parallel(2)(joblib.delayed(double)(n) for n in numbers)"
    )
    for action in ("approve", "always"):
        cell = kernel.start("sweep(21)")
        assert kernel.answer(action)["fields"][0]["text"] == "21"
        assert (kernel.finish(cell), "n=21 [approved" in kernel.record(cell)) == ("[42]", True)
    cell = kernel.start("sum(sweep(*range(20)))")
    assert (kernel.finish(cell), "20 tool calls" in kernel.record(cell)) == ("380", True)


def test_a_childs_own_events_reach_a_channel_each_under_its_own_type(pool, receiver):
    receiver.open.clear()
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url))
    pool.submit(jobs.emit_two_kinds_that_the_parent_lacks).result()
    until(lambda: an.history(type="accuracy"))
    receiver.open.set()
    assert an.flush(60)
    assert receiver.types() == ["session_started", "loss", "accuracy"]
