"""Every subcommand and flag of release 0.1.0, on the command line and as a magic."""

import contextlib
import csv
import io
import json
import re
import shlex
from typing import NamedTuple

import pytest

import agentnotify_nb as an
from agentnotify_nb.cli import main

from ..support.kernel import Client
from ..support.model_server import ModelServer
from ..support.receivers import Receiver
from .calls import refund
from .names import PROMPT_KEYS
from .stored import cut_to, records_of, restore

STORED = records_of("past")
SETUP = """
%load_ext agentnotify_nb
import asyncio
import agentnotify_nb as an
from tests.compat.calls import refund
"""


class Done(NamedTuple):
    succeeded: bool
    text: str


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture
def home(state, monkeypatch):
    """The kernel's, so that it sees this process's prompts."""
    monkeypatch.setenv("AGENTNOTIFY_HOME", str(state))
    return state


@pytest.fixture(scope="module")
def kernel(tmp_path_factory, state):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENTNOTIFY_HOME", str(state))
        client = Client(tmp_path_factory.mktemp("kernel"))
    try:
        assert client.run(SETUP) == ""
        client.run("%xmode Minimal")  # A full traceback takes a second to draw.
        yield client
    finally:
        client.close()


@pytest.fixture(params=["command", pytest.param("magic", marks=pytest.mark.kernel)])
def run(request, capsys):
    def command(*words):
        capsys.readouterr()
        code = main(list(map(str, words)))
        return Done(code == 0, "".join(capsys.readouterr()))

    def magic(*words):
        kernel = request.getfixturevalue("kernel")
        text = kernel.finish(cell := kernel.start(f"%agentnotify {shlex.join(map(str, words))}"))
        outputs = kernel.outputs[cell]
        shown = "".join(each["data"]["text/plain"] for each in outputs if "data" in each)
        has_failed = "UsageError" in text or any("ename" in each for each in outputs)
        return Done(not has_failed, text + shown)

    return command if request.param == "command" else magic


@pytest.fixture
def past(tmp_path):
    return restore("past", tmp_path / "past")


@pytest.fixture
def history(run, past):
    def search(*words):
        done = run("history", "--journal", past, *words)
        assert done.succeeded, done.text
        return done.text

    return search


def parsed(text):
    return list(map(json.loads, text.splitlines()))


def test_each_subcommand_has_help(run):
    for flag in ("-h", "--help", "help"):
        assert "agentnotify history" in run(flag).text
    for name in ("pending", "approve", "deny", "stop", "answer", "history", "test", "doctor"):
        assert f"agentnotify {name}" in run(name, "--help").text.splitlines()[0]


def test_exit_codes():
    assert main([]) == 0
    assert main(["approve", "0123456789ab"]) == 1
    assert main(["history", "--no-such-flag"]) == 2
    assert main(["no-such-command"]) == 2


def test_pending_and_approve(run, opened):
    prompt, result = opened(an.guard(refund, name="tidy", ask_timeout="1h"), 5)
    assert prompt.ticket in run("pending").text
    (listed,) = json.loads(run("pending", "--json").text)
    assert listed.keys() >= PROMPT_KEYS
    assert listed["arguments"] == {"amount": 5, "note": ""}
    assert run("approve", prompt.ticket).succeeded
    assert result.result(60) == "refunded 5"
    assert not run("approve", prompt.ticket).succeeded


def test_approve_with_edits(run, opened):
    prompt, result = opened(an.guard(refund), 5)
    assert run("approve", prompt.ticket, "--set", "amount=6", "note=a=b").succeeded
    assert result.result(60) == "refunded 6"
    assert prompt.response == {"amount": 6, "note": "a=b"}


@pytest.mark.parametrize(("name", "error"), [("deny", an.ToolDenied), ("stop", an.RunStopped)])
def test_deny_and_stop(run, opened, name, error):
    prompt, result = opened(an.guard(refund), 5)
    assert run(name, prompt.ticket, "--reason", "not today").succeeded
    with pytest.raises(error, match="not today"):
        result.result(60)


def test_answer(run, opened):
    prompt, result = opened(an.ask, "How many?", choices=[10, 20])
    assert run("answer", prompt.ticket, "20").succeeded
    assert result.result(60) == 20


def test_history_reads_the_usual_journal(run):
    with an.task("In the usual place"):
        pass
    assert "Finished: In the usual place" in run("history", "--task", "in the usual*").text


def test_history_filters(history):
    def ids(*words):
        return [record["id"] for record in parsed(history("--jsonl", *words))]

    every = [record["id"] for record in STORED]
    fetch = [record["id"] for record in STORED if record.get("tool_name") == "fetch"]
    kinds = ("notice", "agent_error")
    between = STORED[-5]["timestamp"]
    assert ids("--tool", "fet*") == fetch
    assert ids("--task", "fetch")[1:-1] == fetch
    assert ids("--type", *kinds) == [record["id"] for record in STORED if record["type"] in kinds]
    assert ids("--since", between) == every[-5:]
    assert ids("--until", between) == every[:-4]
    assert ids("--session", STORED[-1]["session_id"]) == every[-5:]
    assert ids("--limit", "3") == every[-3:]


def test_history_formats(history):
    for flags in (["--jsonl"], ["--json"], ["--format", "jsonl"]):
        assert cut_to(STORED, parsed(history(*flags))) == STORED
    for flags in (["--csv"], ["--format", "csv"]):
        rows = csv.DictReader(io.StringIO(history(*flags)))
        assert [row["id"] for row in rows] == [record["id"] for record in STORED]
    assert "Finished: Tidy exports" in history("--format", "table")


def test_history_writes_files(history, tmp_path):
    for name in ("all.jsonl", "all.ndjson"):
        history("-o", tmp_path / name)
        assert cut_to(STORED, parsed((tmp_path / name).read_text())) == STORED
    history("--output", tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_text("utf-8-sig").startswith("timestamp,type,agent,")


def test_history_runs_and_answers(history):
    runs, answers = parsed(history("--runs", "--jsonl")), parsed(history("--answers"))
    assert [each["task_name"] for each in runs] == ["Fetch", "Tidy exports", "Upload", "Migrate"]
    assert [each["outcome"] for each in answers] == ["edited", "denied", "approved", "answered"]


def test_the_commands_timeline_is_of_the_last_run(past, capsys):
    assert main(["history", "--timeline", "--journal", str(past)]) == 0
    said = capsys.readouterr().out
    assert "Started: Migrate" in said
    assert "Upload" not in said


@pytest.mark.parametrize("flag", ["-f", "--follow"])
def test_the_command_follows_until_ctrl_c(flag):
    class Screen(io.StringIO):
        def write(self, text):
            super().write(text)
            if "Later" in text:
                raise KeyboardInterrupt
            an.emit("Later")

    an.emit("Earlier")
    with contextlib.redirect_stdout(Screen()) as screen:
        assert main(["history", flag, "--jsonl", "--type", "notice", "--limit", "1"]) == 0
    assert [record["text"] for record in parsed(screen.getvalue())] == ["Earlier", "Later"]


def test_test_and_doctor(run, receiver, tmp_path):
    config = tmp_path / "config.json"
    with Receiver() as refusing:
        refusing.fail(404)
        sections = {"webhook": {"url": receiver.url}, "slack": {"webhook_url": refusing.url}}
        config.write_text(json.dumps(sections))
        checked = run("doctor", "--config", config)
        assert checked.succeeded
        assert "events go to webhook" in checked.text
        assert receiver.tried == []
        assert run("test", "webhook", "--config", config).succeeded
        assert refusing.tried == []
        assert not run("test", "--config", config).succeeded
    assert receiver.types() == ["notice", "notice"]


@pytest.fixture(scope="module")
def model(kernel):
    server = ModelServer()
    build = f"from tests.support.agents import Strands\nkit = Strands({server.url!r})"
    assert kernel.run(build) == ""
    yield server
    server.close()


@pytest.mark.kernel
class TestOnlyInANotebook:
    @pytest.fixture
    def watch(self, kernel, model):
        def watch(flags):
            assert "Watching kit.agent." in kernel.run(f"%agentnotify watch kit.agent {flags}")

        yield watch
        kernel.run("an.unwatch(kit.agent); kit.ran.clear()")

    def test_the_cell_magic(self, kernel):
        for first, name in [("%%agentnotify Tidy up", "Tidy up"), ("%%agentnotify", "Cell")]:
            assert kernel.run(f"{first}\nawait asyncio.sleep(0)\n6 * 7") == "42"
            assert an.history(type="task_completed")[-1]["task_name"] == name

    def test_the_timeline_is_a_panel(self, kernel, past):
        cell = kernel.start(f"%agentnotify history --timeline --task tidy* --journal '{past}'")
        kernel.finish(cell)
        assert "delete_file" in kernel.record(cell)

    def test_history_follows_until_an_interrupt(self, kernel):
        an.emit("Earlier")
        cell = kernel.start("%agentnotify history --follow --type notice --limit 1")
        kernel.until(lambda: "Earlier" in kernel.text(cell))
        an.emit("Later")
        kernel.until(lambda: "Later" in kernel.text(cell))
        kernel.interrupt()
        assert kernel.finish(cell).endswith("Later")

    @pytest.mark.parametrize("words", ["refund", "{number}", "--all"])
    def test_revoke(self, kernel, words):
        cell = kernel.start("guarded = an.guard(refund); guarded(5)")
        kernel.answer("always")
        kernel.finish(cell)
        number = re.search(r"Always allowed, (\d+): refund", kernel.run("%agentnotify"))[1]
        assert "Revoked" in kernel.run(f"%agentnotify revoke {words.format(number=number)}")
        assert "Always allowed" not in kernel.run("%agentnotify status")

    def test_watch_with_rules(self, kernel, model, watch):
        watch("--ask delete_* --block 'read_file(path=*.env)' --allow read_* --otherwise block")
        watch("--ask-timeout 5m --unattended wait --name cleaner")
        calls = [("read_file", {"path": "a"}), ("read_file", {"path": "b.env"})]
        model.play([*calls, ("refund", {"amount": 5})], [("delete_file", {"path": "c"})])
        cell = kernel.start("kit.run()")
        card = kernel.answer()
        kernel.finish(cell)
        assert card["agent"] == "cleaner"
        assert 0 < card["remaining"] <= 300
        assert kernel.run("kit.ran") == "[('read_file', 'a'), ('delete_file', 'c')]"
        assert 'unattended="wait"' in kernel.run("%agentnotify status")

    def test_watch_with_a_budget_alarms_and_notifications(self, kernel, model, watch):
        watch("--budget tool_calls=2 tokens=50000 --loop-alarm 2 --stall-alarm off")
        watch("--notifications --notification-events agent_stalled task_failed")
        model.play(*[[("read_file", {"path": "a"})]] * 3)
        cell = kernel.start("kit.run(); an.flush()")
        assert "2 of 2 tool calls" in kernel.answer()["reason"]
        said = kernel.finish(cell)
        assert "[tidy] Agent stalled" in said
        assert "Finished" not in said

    def test_watch_with_a_stall_alarm_and_no_notifications(self, kernel, model, watch):
        watch("--notifications --notification-events agent_stalled")
        watch("--no-notifications --loop-alarm off --stall-alarm 0.05s --name slow")
        kernel.run(
            "from tests.support import until\n"
            "def wait() -> str:\n"
            "    'Wait for the alarm.'\n"
            "    until(lambda: 'slow' in [r['agent'] for r in an.history(type='agent_stalled')], 30)\n"
            "    kit.ran.append('wait')\n"
            "kit.add(wait)"
        )
        model.play([("wait", {})])
        assert kernel.run("kit.run(); an.flush(); kit.ran") == "['wait']"

    def test_the_watch_function_takes_every_option(self, kernel, watch):
        kernel.run("from tests.compat.names import OPTION_VALUES")
        assert kernel.run("an.watch(kit.agent, **OPTION_VALUES) is kit.agent").endswith("True")
        assert "no_such_option" in kernel.run("an.watch(kit.agent, no_such_option=1)")

    def test_the_extension_unloads_and_loads_again(self, kernel):
        kernel.run("%unload_ext agentnotify_nb")
        unloaded = kernel.run("%agentnotify")
        kernel.run("%load_ext agentnotify_nb")
        assert "not found" in unloaded
        assert "Prompts appear" in kernel.run("%agentnotify")
