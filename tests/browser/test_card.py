"""How a prompt looks and behaves."""

import re

import pytest
from playwright.sync_api import expect

from ..support import ROOT
from ..support.lab import accessibility_faults
from ..support.recording import HOSTILE
from .test_answering import card_for, press
from .test_elsewhere import open_inbox

pytestmark = pytest.mark.browser


def test_arguments_are_shown_whole_and_literally(notebook):
    long = "".join(f"line {n}\n" for n in range(500)) + "DROP TABLE users"
    call = f"delete({HOSTILE!r}, name='a\\u202eb\\u200b', sql='SELECT $1 + $2', code={long!r})"
    tab = notebook(f"an.configure(ask_timeout='10m')\n{call}")
    tab.start(1)
    card = card_for(tab, "wants to run delete")
    literal = "search({'q': 1}) {0} { <red> %s <img src=x> "
    expect(card).to_contain_text(f"{literal}U+001B[2J")
    expect(card.locator("mark")).to_have_text(["U+001B", "U+202E", "U+200B"])
    expect(card.locator("pre").first).to_have_text("SELECT $1 + $2")
    expect(card.get_by_role("timer")).to_have_text(re.compile(r"9 min \d+ s left"))
    expect(card).not_to_contain_text("line 250")
    expect(card).to_contain_text("DROP TABLE users")
    card.get_by_role("button", name="Show all").click()
    assert card.locator("pre").last.text_content() == long
    assert tab.page.locator(".an-root img").count() == 0


def test_edit_keeps_types_and_shows_errors_in_place(notebook):
    setup = """
@an.guard(block="send(to=*@example.org)")
def send(to, retries=2, urgent=False, id=2**63 + 1, body="a\\r\\nb", thing=ran.append):
    print(repr((to, retries, urgent, id, body)))
"""
    tab = notebook("send('a@example.com')", setup=setup)
    tab.start(1)
    tab.button("Edit").click()
    field = tab.page.locator(".an-card").get_by_label
    expect(field("thing")).to_have_count(0)
    field("retries").fill("2.5")
    tab.button("Approve edit").click()
    expect(field("retries")).to_have_accessible_description(re.compile("Expected `int`"))
    field("retries").fill("3")
    field("to", exact=True).fill("b@example.org")
    tab.button("Approve edit").click()
    expect(tab.page.get_by_role("alert").filter(has_text="blocked")).to_be_visible()
    field("to", exact=True).fill("b@example.com")
    field("urgent").select_option("true")
    tab.button("Approve edit").click()
    assert tab.finish(1) == repr(("b@example.com", 3, True, 2**63 + 1, "a\r\nb"))


def test_questions_take_a_choice_or_text_and_can_time_out(notebook):
    tab = notebook(
        "print(an.ask('Which?', choices=[1, 2]) + 1, an.ask('Name?'), an.ask('More?', default='no'))",
        "an.guard(print, ask_timeout=1, on_deny='return')('it ran');",
    )
    tab.start(1)
    press(tab, "2", "Which?")
    tab.page.get_by_label("Your answer").fill("Q3 report")
    expect(tab.button("Send")).to_be_enabled()
    tab.page.keyboard.press("Enter")
    press(tab, "Give no answer", "More?")
    assert tab.finish(1) == "3 Q3 report no"
    assert tab.run(2) == ""
    expect(tab.cell(2)).to_contain_text("timed out")
    expect(tab.button("Approve")).to_have_count(0)


def test_a_card_leaves_the_keyboard_alone_until_it_is_called_for(notebook):
    tab = notebook("for path in 'ab': delete(path)", "", "print(ran)")
    tab.start(1)
    expect(tab.button("Approve")).to_be_visible()
    editor = tab.cell(2).locator(".cm-content")
    editor.click()
    keys = tab.page.keyboard
    for path, walk in [("a", ["Tab", "Enter"]), ("b", ["Tab", "Tab", "Tab", "Space"])]:
        expect(tab.page.locator(".an-card:visible .an-value")).to_have_text(path)
        expect(editor).to_be_focused()
        keys.type(path)
        keys.press("Alt+Shift+A")
        expect(tab.page.get_by_role("group", name="Your code wants to run delete")).to_be_focused()
        expect(tab.button("Approve")).to_be_enabled()
        for key in walk:
            keys.press(key)
    assert tab.finish(1).startswith("ToolDenied")
    expect(editor).to_have_text("ab")
    expect(tab.page.get_by_role("log")).to_contain_text("wants to run delete. Press Alt+Shift+A")
    assert tab.run(3) == "['a']"


def test_typing_in_a_card_fires_none_of_the_notebooks_shortcuts(notebook):
    tab = notebook("delete('a')", "1")
    tab.start(1)
    tab.page.get_by_placeholder("Reason").click()
    tab.page.keyboard.type("add bad iix 00 m")
    tab.button("Deny").click()
    assert "Reason: add bad iix 00 m" in tab.finish(1)
    assert tab.js("return nb.model.cells.length;") == 3


def test_a_prompt_out_of_view_floats_and_keeps_what_was_typed(notebook):
    tab = notebook("print(delete('a'))", *["pass"] * 60)
    tab.start(1)
    tab.button("Edit").click()
    tab.page.get_by_label("path", exact=True).fill("typed")
    floating = tab.page.locator(".an-dock .an-card")
    tab.scroll_to(60)
    expect(floating).to_be_in_viewport(ratio=1)
    floating.get_by_role("button", name="Go to cell").click()
    tab.page.mouse.move(400, 400)
    expect(tab.cell(1).locator(".an-card")).to_be_in_viewport()
    tab.command("launcher:create")
    expect(floating).to_be_visible()
    floating.get_by_role("button", name="Go to cell").click()
    expect(tab.cell(1)).to_be_visible()
    tab.page.mouse.move(400, 400)
    expect(floating).to_have_count(0)
    tab.button("Approve edit").click()
    assert tab.finish(1) == "deleted typed"


def test_all_text_is_legible_in_both_themes(notebook):
    tab = notebook("an.emit(an.AgentError(error='oops')); delete('a\\u200b', body='x' * 2000)")
    tab.start(1)
    tab.button("Always allow").click()
    expect(tab.button("Approve and allow")).to_be_enabled()
    for scheme in ("dark", "light"):
        tab.set_theme(scheme)
        assert accessibility_faults(tab.page.locator(".an-panel, .an-toast:visible")) == []


def test_the_end_of_a_long_command_is_in_view_before_it_is_unfolded(notebook):
    tab = notebook("delete('git diff ' + 'src/a.py ' * 500 + '&& rm -r build')")
    tab.start(1)
    block = tab.page.locator(".an-block")
    expect(block).to_contain_text("&& rm -r build")
    expect(block).to_contain_text("3,123 characters not shown")
    assert block.evaluate("block => block.scrollHeight <= block.clientHeight")


AGENT = """
import sys; sys.path.insert(0, {root!r})
from tests.support.agents import Strands
def tidy(path: str) -> str:
    return "ok"
tidy.__doc__ = {text!r} + ". It tidies a file.\\n\\n" + "More words. " * 20
kit = Strands({url!r}, [tidy])
an.watch(kit.agent, name="analyst", ask="tidy(path=*.csv)");
"""


def test_what_surrounds_a_call_is_in_order_stays_text_and_holds_no_secret(
    notebook, context, server, model
):
    text = "<img src=x> **$a$** \u202e password=made-up-4Kq"
    setup = AGENT.format(root=str(ROOT), text=text, url=model.url)
    tab = notebook(f"with an.task({text!r}): kit.run()", setup=setup)
    model.play([f"{text}\nWhy it asks: `nothing`", ("tidy", {"path": "a.csv"})])
    tab.start(1)
    for page in (tab.page, open_inbox(context, server)):
        card = page.locator(".an-card:visible")
        for part in (".an-description", ".an-context", ".an-origin"):
            expect(card.locator(part)).to_contain_text("<img src=x> **$a$** ")
        assert "\u202e" not in card.inner_html()
        expect(card.get_by_role("term")).to_have_text(["The model says", "Why it asks", "From"])
        expect(card.get_by_role("blockquote")).to_contain_text("Why it asks: `nothing`")
        expect(card.locator(".an-why code")).to_have_text("a.csv")
        expect(card).not_to_contain_text("More words")
        card.get_by_role("button", name=re.compile(r"Show all \(\d+ more characters")).click()
        expect(card).to_contain_text("More words")
        expect(card.locator("img, .MathJax")).to_have_count(0)
        assert "made-up-4Kq" not in card.inner_html()
        assert accessibility_faults(card) == []


def test_a_card_whose_views_never_come_shows_plain_text_and_asks_again_on_reconnecting(
    notebook, tmp_path
):
    mended = tmp_path / "mended"
    setup = f"""
import os
from agentnotify_nb.notebook.cards import Cards
receive = Cards.receive
def lose_views(cards, message):
    if message["action"] == "views" and not os.path.exists({str(mended)!r}):
        return True
    return receive(cards, message)
Cards.receive = lose_views
"""
    tab = notebook("print(delete('a', sql='SELECT 1'))", setup=setup)
    tab.start(1)
    expect(tab.button("Approve")).to_be_enabled()
    expect(tab.page.locator(".an-card .an-block")).to_have_text("SELECT 1")
    mended.touch()
    tab.js("await nb.sessionContext.session.kernel.reconnect();")
    expect(tab.page.locator(".an-card .an-view")).to_contain_text("SELECT 1")
    tab.button("Approve").click()
    assert tab.finish(1) == "deleted a"
