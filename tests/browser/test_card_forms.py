"""Typing on a card: an edit, a reason, a response, and the answer to a question."""

import pytest
from playwright.sync_api import expect

from ..support.lab import accessibility_faults
from .test_answering import card_for, press
from .test_elsewhere import home, open_inbox  # noqa: F401

pytestmark = pytest.mark.browser

DECISIONS = """
an.flush()
found = [r for r in an.history(task="typed") if r["type"] == "intervention_resolved"]
print([(r["outcome"], r["reason"]) for r in found], ran)
"""


def test_nothing_typed_is_lost_unasked_and_a_reason_goes_with_any_yes(notebook):
    calls = "with an.task('typed'):\n    for name in ('first', 'second', 'third'): delete(name)"
    tab = notebook(calls, DECISIONS)
    tab.start(1)
    path, reason = tab.page.get_by_label("path", exact=True), tab.page.get_by_placeholder("Reason")
    press(tab, "Edit", "first")
    path.fill("typed")
    tab.button("Edit").click()
    expect(path).to_have_value("typed")
    reason.fill("it is a copy")
    expect(tab.button("Approve edit")).to_be_enabled()
    reason.press("Enter")
    expect(card_for(tab, "Press Approve or Deny to send this reason.")).to_be_visible()
    tab.button("Respond").click()
    expect(card_for(tab, "is sent without your edit and your reason")).to_be_visible()
    tab.page.get_by_label("Result for the model").fill("a draft")
    tab.button("Cancel").click()
    tab.button("Respond").click()
    expect(tab.page.get_by_label("Result for the model")).to_have_value("a draft")
    tab.page.keyboard.press("Escape")
    tab.button("Approve edit").click()

    press(tab, "Edit", "second")
    path.fill("dropped")
    tab.button("Cancel edit").click()
    reason.fill("as it was")
    tab.button("Approve").click()

    press(tab, "Always allow", "third")
    reason.fill("from now on")
    tab.button("Approve and allow").click()
    tab.finish(1)
    decisions = [("edited", "it is a copy"), ("approved", "as it was"), ("approved", "from now on")]
    assert tab.run(2) == f"{decisions} ['typed', 'second', 'third']"


def test_an_edit_fits_its_fields_shows_its_changes_and_runs_the_preview_again(notebook):
    setup = """
@an.guard(preview=lambda call: f"It has {len(call.arguments['body'])} characters.")
def send(subject, body): pass
"""
    tab = notebook("send('Report', 'Revenue was 1074 EUR.')", setup=setup)
    tab.start(1)
    card = tab.page.locator(".an-card")
    preview = card.get_by_role("group", name="Preview")
    expect(preview).to_contain_text("It has 21 characters.")
    tab.button("Edit").click()
    card.get_by_label("body", exact=True).fill("Revenue was 47 EUR.")
    changes = card.get_by_role("group", name="Your changes")
    expect(changes.locator("del")).to_have_text("1074")
    expect(changes.locator("ins")).to_have_text("47")
    expect(preview).to_contain_text("It has 19 characters.")
    subject = card.get_by_label("subject", exact=True)
    subject.fill("a long subject " * 20)
    assert subject.evaluate("field => field.scrollHeight - field.clientHeight") == 0
    assert accessibility_faults(card) == []
    tab.button("Cancel edit").click()
    expect(changes).to_have_count(0)
    expect(preview).to_contain_text("It has 21 characters.")


def test_respond_answers_in_the_tools_place_in_the_notebook_and_the_inbox(
    notebook, context, server
):
    tab = notebook("print([delete('first'), delete('second')], ran)")
    tab.start(1)
    inbox = open_inbox(context, server)
    for page, name in ((tab.page, "first"), (inbox, "second")):
        card = page.locator(".an-card", has_text=name)
        card.get_by_role("button", name="Respond").click()
        send = card.get_by_role("button", name="Send response")
        expect(card.get_by_label("Result for the model")).to_be_focused()
        expect(send).to_be_disabled()
        page.keyboard.type(f"no\n{name}")
        expect(send).to_be_enabled()
        assert accessibility_faults(card) == []
        card.get_by_role("button", name="Approve", exact=True).click(force=True)
        send.click()
        expect(page.locator(".an-settled", has_text=name).first).to_contain_text("Responded by")
    assert tab.finish(1) == r"['no\nfirst', 'no\nsecond'] []"


@pytest.mark.parametrize("ui", ["lab", "notebook"])
def test_keys_typed_after_a_question_times_out_go_nowhere(notebook, ui):
    # The question times out when the test says so, however slow the page is.
    setup = """
from agentnotify_nb.core.prompts.prompt import Answer
def time_out(question):
    def wait():
        while not os.path.exists(flag): time.sleep(0.01)
        question._prompt.settle(Answer("timed_out"))
    threading.Thread(target=wait).start()
import os, uuid; flag = f"{uuid.uuid4()}.txt"; an.configure(responder=time_out)
"""
    tab = notebook(
        "print(flag, flush=True); an.ask('Name?', default='x');", "1", ui=ui, setup=setup
    )
    tab.start(1)
    tab.page.get_by_label("Your answer").click()
    tab.page.keyboard.type("half an ans")
    (tab.server.root / tab.outputs(1)[0]["text"].strip()).touch()
    tab.finish(1)
    expect(tab.cell(1).locator(".an-panel")).to_have_count(0)
    cells = "return nb.model.toJSON().cells.map((cell) => [cell.cell_type, cell.source]);"
    before = tab.js(cells)
    tab.page.keyboard.type("wer, add a box m\nand more")
    expect(tab.page.get_by_text("your typing goes nowhere")).to_be_visible()
    assert tab.js(cells) == before
    tab.page.keyboard.press("Escape")
    expect(tab.cell(1)).to_be_focused()


def test_no_two_buttons_share_a_name_and_enter_takes_the_default_that_is_shown(notebook):
    choices = ["Retry", "Skip", "Stop", "Stop the run", "Stop this run", "Give no answer"]
    tab = notebook(
        f"with an.task('t'): print([an.ask('Next?', choices={choices}),"
        " an.ask('Which?', choices=['a', 'b'], default='b'), an.ask('Rows?', default=10)])"
    )
    tab.start(1)
    expect(tab.button("Retry")).to_be_visible()
    names = tab.page.locator(".an-panel button:visible").evaluate_all(
        "buttons => buttons.map((each) => each.ariaLabel ?? each.textContent)"
    )
    assert sorted(names) == sorted(set(names))
    tab.button("Answer “Stop this run”").click()

    expect(card_for(tab, "Which?")).to_contain_text("Default: b")
    tab.page.keyboard.press("Alt+Shift+A")
    expect(tab.button("b")).to_be_enabled()
    tab.page.keyboard.press("Enter")

    box = tab.page.get_by_label("Your answer")
    expect(box).to_have_accessible_description("Default: 10")
    box.focus()
    expect(tab.button("Send")).to_be_enabled()
    tab.page.keyboard.press("Enter")
    assert tab.finish(1) == "['Stop this run', 'b', 10]"
