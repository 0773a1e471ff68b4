"""What the kernel sends to the page and leaves in the notebook."""

import json

import pytest

from ..support.kernel import WIDGET
from ..support.recording import HOSTILE

pytestmark = pytest.mark.kernel


def test_the_panel_stands_in_order_and_ends_as_a_plain_record(kernel):
    cell = kernel.start("print('before'); delete('a'); print('after')")
    kernel.wait_for_cards(1)
    assert WIDGET in kernel.panel(cell)
    kernel.answer()
    kernel.finish(cell)
    assert [output.get("text") for output in kernel.outputs[cell]] == ["before\n", None, "after\n"]
    assert set(kernel.panel(cell)) == {"text/html", "text/plain"}
    kernel.until(lambda: not kernel.widgets)
    left = "w._instances if hasattr(w, '_instances') else w.Widget.widgets"  # 8, or 7.
    assert kernel.run(f"import ipywidgets.widgets.widget as w; len({left})") == "0"


def test_a_flood_is_sent_as_a_trickle_with_exact_totals_and_the_prompt_follows(kernel):
    cell = kernel.start(
        """
delete("early")
with an.task("flood"):
    for n in range(50_000):
        an.emit(an.GenerationEnd(input_tokens=2, output_tokens=1, content="<é>" * 200))
    an.guard(lambda: "x" * 5_000_000, ask=False)()
    delete("late")
"""
    )
    kernel.answer("approve")
    kernel.answer("deny")
    kernel.finish(cell)
    record = kernel.record(cell)
    assert "50,000 steps · 150,000 tokens · 3 tool calls · 1 refused" in record
    assert 'path="early" [approved' in record
    assert len(json.dumps(kernel.panel(cell))) < 130_000
    assert max(len(json.dumps(message["content"])) for message in kernel.messages) < 500_000
    assert len(kernel.messages) < 50_000 / 20


def test_the_rows_of_calls_that_share_an_id_stay_apart(kernel):
    cell = kernel.start(
        """
for path in "ab": an.emit(an.ToolStart(tool_name="t", tool_call_id="0", arguments={"p": path}))
an.emit(an.ToolEnd(tool_name="t", tool_call_id="0", arguments={"p": "b"}, status="error", error="no"))
an.emit(an.ToolEnd(tool_name="t", tool_call_id="0", arguments={"p": "a"}))
"""
    )
    kernel.finish(cell)
    assert kernel.record(cell).splitlines()[1:] == [
        '  tool t p="a" [done, 0 ms]',
        '  tool t p="b" [failed, 0 ms] no',
    ]


def test_the_record_keeps_text_as_text_and_no_message_holds_a_secret(kernel):
    cell = kernel.start(f"with an.task('<b>T</b>'): delete({HOSTILE!r}, password='hunter' + '22')")
    kernel.answer()
    kernel.finish(cell)
    html = kernel.panel(cell)["text/html"]
    assert "&lt;img src=x&gt;" in html
    assert not any(raw in html for raw in ("<img", "<red>", "<b>T", "\x1b"))
    assert "hunter22" not in repr(kernel.messages)


def test_toasts_follow_the_options_but_prompts_do_not(kernel):
    def toasts(code, answer=False):
        del kernel.updates[:]
        cell = kernel.start(code)
        if answer:
            kernel.answer()
        kernel.finish(cell)
        kernel.until(lambda: not kernel.widgets)
        return [line["text"] for update in kernel.updates for line in update["toasts"]["lines"]]

    kernel.run(
        "an.configure(notification_events='notice', notification_formatter=lambda e: e.text * 2)"
    )
    assert toasts("with an.task('t'): an.emit('ab')") == ["abab"]
    kernel.run("an.configure(notifications=an.WidgetNotificationBackend())")
    assert toasts("an.emit('ab'); an.flush()") == ["abab"]
    kernel.run("an.configure(notifications=False)")
    assert toasts("an.emit('ab'); delete('a')", answer=True) == []
    kernel.run(
        "an.configure(hooks=an.notify(an.Notice, 'mine', backend=an.WidgetNotificationBackend()))"
    )
    assert toasts("an.emit('ab'); an.flush()") == ["mine"]


def test_the_widget_backend_works_as_the_first_thing_that_a_notebook_uses(start_kernel):
    kernel = start_kernel()
    send = "await an.WidgetNotificationBackend().send(an.Notice(text='x'), 'mine')"
    assert "Error" not in kernel.run(f"import agentnotify_nb as an\n{send}")


def test_toasts_wait_for_a_page_that_is_still_loading(kernel):
    kernel.until(lambda: not kernel.widgets)
    kernel.say = lambda comm, content: None
    kernel.start("with an.task('t'): an.emit('early'); an.flush(); delete('a')")
    (card,) = kernel.wait_for_cards(1)
    del kernel.say, kernel.updates[:]
    kernel.say(card["comm"], {"action": "hello"})
    kernel.until(lambda: "early" in str([update["toasts"] for update in kernel.updates]), 10)


def test_a_panel_that_cannot_be_drawn_denies_its_prompts_and_spares_the_agent(kernel):
    kernel.run("import agentnotify_nb.core.prompts.card as cards; cards.Card.for_page = None")
    text = kernel.run("an.emit('fine'); print(an.guard(print, on_deny='return')('it ran'))")
    assert "The panel could not be drawn" in text
    assert "it ran" not in text
