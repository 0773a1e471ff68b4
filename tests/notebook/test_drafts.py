"""The record while its run goes on: what the kernel sends, and to whom."""

import pytest

from ..support.kernel import WIDGET
from .conftest import SETUP

pytestmark = pytest.mark.kernel


def drafts(kernel):
    return [update["draft"]["text/plain"] for update in kernel.updates if "draft" in update]


def updates_of_the_output(kernel):
    return [each for each in kernel.messages if each["msg_type"] == "update_display_data"]


def test_a_card_comes_with_the_decisions_before_it_and_the_output_is_left_alone(kernel):
    cell = kernel.start("delete('a'); delete('b')")
    kernel.answer()
    kernel.wait_for_cards(1)
    assert 'path="a" [approved' in drafts(kernel)[-1]
    assert WIDGET in kernel.panel(cell)
    assert updates_of_the_output(kernel) == []


def test_events_and_decisions_reach_a_draft_though_nothing_follows_them(kernel):
    kernel.run("go = threading.Event()")
    kernel.start("an.guard(go.wait)()")
    kernel.answer()
    kernel.until(lambda: "[approved, unfinished]" in "".join(drafts(kernel)))
    kernel.interrupt()
    kernel.start("an.emit('first'); an.flush(); time.sleep(0.5); an.emit('last'); go.wait()")
    kernel.until(lambda: "note last" in "".join(drafts(kernel)))


def test_a_host_that_frames_its_outputs_keeps_its_widget_and_gets_no_drafts(kernel):
    kernel.saves_drafts = False
    cell = kernel.start("delete('a'); delete('b')")
    kernel.answer()
    kernel.wait_for_cards(1)
    assert updates_of_the_output(kernel) == []
    assert "Unfinished" in kernel.panel(cell)["text/plain"]
    kernel.answer()
    kernel.finish(cell)
    assert kernel.record(cell).count("[approved") == 2
    assert drafts(kernel) == []


def test_with_no_widget_the_kernel_keeps_the_output_current(kernel):
    approved = "an.guard(lambda n: n, responder=lambda prompt: prompt.approve())"
    cell = kernel.start(
        f"{approved}(1); {approved}(2); threading.Event().wait()", allow_stdin=False
    )
    kernel.until(
        lambda: kernel.outputs[cell] and "n=2 [approved" in kernel.panel(cell)["text/plain"]
    )
    assert "Unfinished" in kernel.panel(cell)["text/plain"]


def test_the_kernel_also_keeps_it_current_if_no_page_loads_the_widget(start_kernel):
    kernel = start_kernel(shows_widgets=False)
    kernel.run(f"{SETUP}\nimport agentnotify_nb.notebook.frontend as s; s.ACK_SECONDS = 0")
    cell = kernel.start("delete('a'); delete('b')")
    kernel.type("y")
    kernel.until(lambda: kernel.outputs[cell] and "[approved" in kernel.panel(cell)["text/plain"])
    assert WIDGET in kernel.panel(cell)


def test_a_change_beyond_what_an_event_keeps_is_recorded_and_no_secret_with_it(kernel):
    kernel.run("KEY = 'made-up-' + '12345'; text = 'word ' * 3_000 + f'1074 password={KEY} end'")
    cell = kernel.start("delete(text);")
    (card,) = kernel.wait_for_cards(1)
    kernel.click(card, edits=[["path", card["fields"][0]["text"].replace("1074", "1047")]])
    kernel.finish(cell)
    kernel.record(cell)
    assert ">1074</del>" in kernel.panel(cell)["text/html"]
    assert ">1047</ins>" in kernel.panel(cell)["text/html"]
    assert "made-up-12345" not in repr(kernel.messages)


def test_no_preview_or_file_text_reaches_a_record(kernel):
    kernel.run("import pathlib; pathlib.Path('old.txt').write_text('only in ' + 'the file')")
    kernel.run(
        "@an.guard(preview=lambda call: 'only in ' + 'the preview')\ndef write_file(path, content): pass"
    )
    cell = kernel.start("write_file('old.txt', 'new'); delete('a')")
    (card,) = kernel.wait_for_cards(1)
    for text in ("the file", "the preview"):
        ask = {"action": "views", "ticket": card["ticket"], "request": 1, "edits": []}
        while text not in str(kernel.updates):
            seen = sum(len(update["views"]) for update in kernel.updates)
            kernel.say(card["comm"], ask)
            kernel.until(lambda seen=seen: sum(len(it["views"]) for it in kernel.updates) > seen)
    kernel.answer()
    kernel.answer()
    kernel.finish(cell)
    kernel.record(cell)
    records = [update.get("draft") for update in kernel.updates] + [kernel.panel(cell)]
    assert "only in" not in str(records)


def test_a_streaming_reply_shows_in_its_row_and_the_conversation_in_the_record(kernel):
    kernel.run("from agentnotify_nb.core.gate.model_call import stream_text")
    kernel.run("from agentnotify_nb.core.runs.run import run_here")
    kernel.start(
        """
with an.task("chat"):
    an.emit(an.MessageAdded(role="user", content="How many rows?"))
    an.emit(an.GenerationStart(model="m", generation_id="g"))
    stream_text(run_here(), "g", "Let me\\ncount the rows.\\n" + "And so on. " * 30)
    delete("a")
"""
    )
    kernel.wait_for_cards(1)
    kernel.until(lambda: "[unanswered]" in "".join(drafts(kernel)))
    (model,) = [row for row in kernel.updates[-1]["windows"]["*"]["rows"] if row["kind"] == "model"]
    assert model["detail"].startswith("Let me count the rows.")
    drafted = [update["draft"]["text/html"] for update in kernel.updates if "draft" in update]
    assert "How many rows?" in drafted[-1]


@pytest.mark.parametrize(
    ("cell_id", "after"), [("vscode-notebook-cell:/a.ipynb#W0", [{"text/plain": ""}]), ("a1", [])]
)
def test_only_vs_code_gets_a_newer_display_id_than_the_panels_to_forget(kernel, cell_id, after):
    content = {"code": "_ = delete('a')", "silent": False, "allow_stdin": True}
    request = kernel.wire.session.msg("execute_request", content, metadata={"cellId": cell_id})
    kernel.wire.shell_channel.send(request)
    kernel.answer()
    outputs = kernel.outputs[request["header"]["msg_id"]]
    kernel.until(lambda: outputs and WIDGET not in outputs[0]["data"])
    panel, *rest = outputs
    assert "[approved" in panel["data"]["text/plain"]
    assert [each["data"] for each in rest] == after
    assert panel["transient"] not in [each["transient"] for each in rest]
