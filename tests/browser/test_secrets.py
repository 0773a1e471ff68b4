"""Masked values on a card: revealing them, editing around them, and typing a secret answer."""

from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..support.lab import accessibility_faults
from .test_elsewhere import open_inbox

pytestmark = pytest.mark.browser

# The values are put together as the cell runs, so that the notebook's source does not hold them.
SETUP = """
PASSWORD = "made" + "-here-7Qx\\u200b"
SQL = "SELECT * FROM users WHERE password='made" + "-here-9Zk' LIMIT 10"
@an.guard
def query(sql, password, note: str | None = "nightly", tag: str | None = None):
    print(sql == SQL.replace("10", "5"), password == PASSWORD, repr(note), repr(tag))
"""


def stored(server, tab):
    """All that the notebook, the server's log and the state folder hold."""
    content = tab.save().read_bytes() + server.log.read_bytes()
    for path in Path(server.env["AGENTNOTIFY_HOME"]).rglob("*"):
        with suppress(OSError):  # A folder, or a prompt's file that has just been removed.
            content += path.read_bytes()
    return content


def test_a_masked_value_is_revealed_on_request_and_saved_nowhere(notebook, context, server):
    widget_state = "import ipywidgets; print('made-' in str(ipywidgets.Widget.get_manager_state()))"
    tab = notebook(f"query(SQL, PASSWORD)\n{widget_state}", setup=SETUP)
    tab.start(1)
    card = tab.page.locator(".an-card")
    expect(card.get_by_role("button", name="Reveal")).to_have_count(2)
    assert "made-here" not in tab.page.content()
    tab.button("Reveal password").click()
    expect(card.locator(".an-revealed").last).to_have_text("made-here-7QxU+200B")
    expect(card.locator("mark")).to_have_text("U+200B")
    expect(card).not_to_contain_text("made-here-9Zk")
    assert accessibility_faults(card) == []

    inbox = open_inbox(context, server)
    expect(inbox.locator(".an-card")).to_contain_text("[redacted]")
    expect(inbox.get_by_role("button", name="Reveal")).to_have_count(0)
    inbox.close()
    assert b"made-here" not in stored(server, tab)

    tab.button("Hide password").click()
    expect(card.locator(".an-view")).to_contain_text("SELECT")
    tab.button("Reveal sql").click()
    expect(card).to_contain_text("password='made-here-9Zk'")
    tab.button("Hide sql").click()
    assert "made-here" not in tab.page.content()
    tab.button("Edit").click()
    tab.button("Reveal sql").click()
    expect(card).to_contain_text("password='made-here-9Zk'")
    sql = card.get_by_label("sql", exact=True)
    sql.fill(sql.input_value().replace("LIMIT 10", "LIMIT 5"))
    card.get_by_label("note", exact=True).fill("null")
    card.get_by_label("tag", exact=True).fill('"null"')
    expect(card).to_contain_text("The word null.")
    tab.button("Approve edit").click()
    assert tab.finish(1) == "True True None 'null'\nFalse"
    assert "made-here" not in tab.page.content()
    assert b"made-here" not in stored(server, tab)


def test_a_secret_answer_is_hidden_on_the_card_and_in_the_inbox(notebook, context, server):
    questions = ["What is the database password?", "What is the API key?", "Name?"]
    tab = notebook(f"print([len(an.ask(text)) for text in {questions}])")
    tab.start(1)
    inbox = open_inbox(context, server)
    turns = [
        (tab.page, "password", "made-here-1"),
        (inbox, "password", "made-here-22"),
        (inbox, "text", "a"),
    ]
    for question, (page, kind, typed) in zip(questions, turns, strict=True):
        card = page.locator(".an-card", has_text=question)
        box = card.get_by_label("Your answer")
        expect(box).to_have_attribute("type", kind)
        box.fill(typed)
        card.get_by_role("button", name="Send").click()
    assert tab.finish(1) == "[11, 12, 1]"
    assert b"made-here" not in stored(server, tab)
