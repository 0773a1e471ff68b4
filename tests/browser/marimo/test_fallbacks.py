"""In a marimo that lacks what the panel needs, a person who is there is still asked."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def answer_from_the_command_line(tab, verb, obstacle):
    note = tab.page.get_by_text(re.compile(f"{obstacle}.*ticket")).last
    ticket = re.search(r"ticket (\S+)\)", note.inner_text())[1]
    tab.command(verb, ticket)


def test_without_the_tap_the_editor_asks_in_its_input_box(visit):
    tab = visit("edit", "no_tap")
    box = tab.page.get_by_test_id("console-input")
    box.fill("y")
    box.press("Enter")
    assert tab.notes(1) == ["deleted typed.csv"]
    expect(tab.record("typed.csv")).to_contain_text("approved")

    expect(tab.cell("other.csv").get_by_test_id("console-input")).to_be_visible()
    answer_from_the_command_line(tab, "deny", "Clicks cannot reach")
    assert tab.notes(2)[1].startswith("refused other.csv")
    expect(tab.record("other.csv")).to_contain_text("denied")


def test_where_replies_name_no_box_a_late_yes_cannot_answer_the_next_prompt(visit):
    tab = visit("edit", "late")
    box = tab.page.get_by_test_id("console-input")
    box.fill("y")
    answer_from_the_command_line(tab, "deny", "Clicks cannot reach")
    tab.notes(1)
    box.press("Enter")
    tab.log.with_name(f"{tab.log.name}.go").touch()
    answer_from_the_command_line(tab, "deny", r"Clicks cannot reach(?!.*in text too)")
    assert tab.notes(2)[1].startswith("refused second.csv")


@pytest.mark.parametrize(
    ("mode", "name", "obstacle"),
    [("run", "no_tap", "Clicks cannot reach"), ("edit", "no_hooks", "cannot show the panel")],
)
def test_with_no_input_box_the_cell_says_how_to_answer(visit, mode, name, obstacle):
    tab = visit(mode, name)
    answer_from_the_command_line(tab, "approve", obstacle)
    assert tab.notes(1) == ["deleted typed.csv"]
