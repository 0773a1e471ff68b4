import re

import pytest

from .conftest import SETUP

pytestmark = pytest.mark.kernel


@pytest.fixture
def agent(kernel, model):
    kernel.run(
        f"from tests.support.agents import Strands\nkit = Strands({model.url!r})\nagent = kit.agent"
    )
    model.play([("delete_file", {"path": "a"})])


def test_the_cell_magic_keeps_await_the_last_value_and_the_title_as_typed(kernel):
    cell = kernel.start(
        "%%agentnotify Q3 {ran} $HOME 'x\nawait asyncio.sleep(0)\nan.emit('hi')\nx = 6 * 7\nx"
    )
    assert kernel.finish(cell) == "42"
    assert kernel.record(cell).startswith("Q3 {ran} $HOME 'x: Finished")
    assert "    note hi" in kernel.record(cell)
    assert kernel.run("%%agentnotify\nx;") == ""
    assert kernel.run("x") == "42"


def test_a_failing_cell_has_its_usual_traceback_and_fails_its_task(kernel):
    magic = kernel.start("%%agentnotify\nx = 1\nx / 0")
    assert kernel.finish(magic) == "ZeroDivisionError: division by zero"
    (error,) = [output for output in kernel.outputs[magic] if "traceback" in output]
    assert "-> 3 x / 0" in re.sub(r"\x1b\[[\d;]*m", "", "".join(error["traceback"]))
    assert "agentnotify_nb" not in "".join(error["traceback"])
    assert kernel.record(magic).startswith("Cell: Failed")
    kernel.finish(broken := kernel.start("%%agentnotify\nx ="))
    assert "SyntaxError" in kernel.record(broken)


def test_the_cells_threads_join_its_task_so_stop_ends_them_all(kernel):
    cell = kernel.start(
        "%%agentnotify\nwith ThreadPoolExecutor() as pool: list(pool.map(delete, 'ab'))"
    )
    kernel.click(kernel.wait_for_cards(2)[0], "stop")
    kernel.finish(cell)
    (error,) = [output for output in kernel.outputs[cell] if "traceback" in output]
    assert error["traceback"] == ["RunStopped: A person stopped the run."]
    assert kernel.record(cell).startswith("Cell: Stopped")
    again = kernel.start("delete('c'); ran")
    kernel.answer()
    assert kernel.finish(again) == "['c']"


def test_an_interrupted_awaiting_cell_ends_its_task(kernel):
    cell = kernel.start("%%agentnotify\nawait delete_async('a')")
    kernel.wait_for_cards(1)
    kernel.interrupt()
    kernel.finish(cell)
    assert kernel.record(cell).startswith("Cell: Interrupted")


@pytest.mark.parametrize("lines", ["%%agentnotify T\n%%time", "%%time\n%%agentnotify T"])
def test_the_cell_magic_stacks_with_others(kernel, lines):
    cell = kernel.start(f"{lines}\ny = 6\ny * 7")
    assert kernel.finish(cell).endswith("42")
    assert kernel.record(cell).startswith("T: Finished")
    assert kernel.record(cell).count("run T") == 1


def test_watch_and_status(kernel, agent):
    assert "No agent is watched" in kernel.run("%agentnotify")
    said = kernel.run(
        '%agentnotify watch agent --ask "delete_file(path={a} *)" delete_* --block typo --ask-timeout 5m'
    )
    assert 'block="typo" matches no tool' in said
    cell = kernel.start("kit.run()")
    assert 0 < kernel.answer("always")["remaining"] <= 300
    kernel.finish(cell)
    assert kernel.run("%agentnotify").splitlines() == [
        "Prompts appear in the cell.",
        'Watching tidy: block="typo", ask="delete_file(path={a} *)", ask="delete_*", ask_timeout=300',
        'Always allowed, 1: delete_file of tidy (Matches ask="delete_*")',
    ]


def test_mistakes_are_one_line_and_help_is_there(kernel):
    for line, words in {
        "%agentnotify wach": "Did you mean 'watch'",
        "%agentnotify watch": "required: NAME",
        "%agentnotify watch nobody": "no variable 'nobody'",
        "%agentnotify watch ran": "@guard",
        "%agentnotify watch ran --aks x": "unrecognized arguments: --aks",
        "%agentnotify watch ran --ask 'x": "No closing quotation",
        "%%agentnotify --ask delete_*\nran.append(1)": "takes a title, not rules",
    }.items():
        (said,) = kernel.run(line).splitlines()
        assert said.startswith("UsageError")
        assert words in said
    assert kernel.run("ran") == "[]"
    for line, words in {"%agentnotify?": "--ask-timeout", "%%agentnotify?": "as a task"}.items():
        reply = kernel.wire.execute(line, reply=True, timeout=60)
        assert words in reply["content"]["payload"][0]["data"]["text/plain"]


def test_reloading_stacks_nothing_and_unloading_removes_no_gate(kernel, agent):
    kernel.run("an.watch(agent, ask='delete_*'); an.watch(agent, notifications=True)")
    kernel.run("%reload_ext agentnotify_nb\n%reload_ext agentnotify_nb")
    kernel.finish(cell := kernel.start("%%agentnotify T\n%unload_ext agentnotify_nb"))
    assert kernel.record(cell).count("run T [finished") == 1
    assert "not found" in kernel.run("%agentnotify")
    assert "not found" in kernel.run("%%agentnotify\n1")
    cell = kernel.start("kit.run()")
    kernel.answer("deny")
    assert "[tidy] ✅ Finished" in kernel.finish(cell)
    assert kernel.run("kit.ran") == "[]"


def test_channels_are_tested_counted_and_looked_back_on(
    start_kernel, tmp_path, receiver, monkeypatch
):
    monkeypatch.delenv("AGENTNOTIFY_CONFIG")
    (config := tmp_path / ".agent" / "config.json").parent.mkdir()
    config.write_text('{"webhook": {"uri": "x"}}')
    kernel = start_kernel()
    assert "Did you mean 'url'" in kernel.run(
        "%load_ext agentnotify_nb\nimport agentnotify_nb as an"
    )
    assert kernel.run("%agentnotify test").endswith("UsageError: A check failed; see above.")
    config.write_text(f'{{"webhook": {{"url": "{receiver.url}", "events": "notice"}}}}')
    assert kernel.run("%agentnotify test webhook").endswith("sent")
    receiver.fail(410)
    kernel.run("an.emit('one'); an.emit('two'); an.flush()")
    assert "1 sent, 0 waiting, 1 failed; last cause: the endpoint is gone" in kernel.run(
        "%agentnotify"
    )
    kernel.finish(cell := kernel.start("%agentnotify history --type notice"))
    assert kernel.outputs[cell][0]["data"]["text/html"].count("<tr>") == 3
    assert "prompts appear in the cell" in kernel.run("%agentnotify doctor")


def test_grants_are_listed_and_revoked_and_a_background_prompt_is_answered(kernel):
    cell = kernel.start("delete('a'), delete('b')")
    kernel.answer("always")
    kernel.finish(cell)
    assert "Always allowed, 1: delete" in kernel.run("%agentnotify")
    assert "Name one of these" in kernel.run("%agentnotify revoke other")
    assert kernel.run("%agentnotify revoke delete").startswith("Revoked: delete")
    kernel.run("worker = threading.Thread(target=delete, args='c'); worker.start()")
    (card,) = kernel.wait_for_cards(1)
    assert card["ticket"] in kernel.run("%agentnotify pending")
    assert "via magic" in kernel.run(f"%agentnotify approve {card['ticket']} --set path=d")
    assert kernel.run("worker.join(); ran") == "['a', 'b', 'd']"


def test_the_headers_stop_holds_for_its_cell_and_no_longer(kernel):
    cell = kernel.start("try: delete('a')\nexcept an.RunStopped: print('caught')\ndelete('b')")
    (card,) = kernel.wait_for_cards(1)
    kernel.say(card["comm"], {"action": "halt"})
    assert kernel.finish(cell) == "caught\nRunStopped: A person stopped the run."
    assert kernel.run("an.guard(abs, ask=False)(-7), ran") == "(7, [])"


def test_explain_takes_an_agent_by_its_variable(kernel, agent):
    kernel.run("%agentnotify watch agent --block 'refund(amount > 50)'")
    assert " is blocked. " in kernel.run("%agentnotify explain refund amount=51 --agent agent")
    assert " is allowed" in kernel.run("%agentnotify explain refund amount=51")


def test_the_input_box_offers_the_choices_of_a_grant(start_kernel):
    kernel = start_kernel(shows_widgets=False)
    kernel.run(f"{SETUP}\nimport agentnotify_nb.notebook.frontend as s; s.ACK_SECONDS = 0.1")
    cell = kernel.start("delete('a'), delete('a'); print(ran)")
    assert "[a]lways allow" in kernel.type("a")
    assert "a rule of your own" in kernel.type("")
    assert "A number" in kernel.type("1")
    text = kernel.finish(cell)
    assert 'Always allowed: exactly delete(path="a")' in text
    assert "['a', 'a']" in text
