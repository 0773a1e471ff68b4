"""The choices under Always allow, and the lists of grants, in the panel and the inbox."""

import re

import pytest
from playwright.sync_api import expect

from agentnotify_nb.grants.listing import list_grants, revoke_grant

from .test_answering import card_for, press
from .test_elsewhere import open_inbox

pytestmark = pytest.mark.browser

SHELL = """
def build(**rules):
    @an.guard(name="coder", on_deny="return", **rules)
    def shell(command): ran.append(command)
    return shell
shell = build()
"""
CONFIRM = "Approve and allow"
MARKUP = "<img src=x>$a$"


@pytest.fixture
def home(server, monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_HOME", server.env["AGENTNOTIFY_HOME"])


def rule_field(place):
    return place.get_by_role("textbox", name="Rule", exact=True).first


def grant_rows(place):
    return place.get_by_role("list", name="Grants").get_by_role("listitem")


def test_the_narrowest_is_preselected_and_the_keyboard_can_widen_it(notebook):
    calls = "for line in ('ls a', 'ls a', 'ls b', 'ls c', 'rm c'): shell(line)\nprint(ran)"
    tab = notebook(calls, "shell('ls a'); shell('ls d');", setup=SHELL)
    tab.start(1)
    option, keys = tab.page.get_by_label, tab.page.keyboard
    expect(tab.button("Always allow")).to_be_visible()
    tab.button("Always allow").press("Enter")
    expect(option("This exact call")).to_be_focused()
    expect(option("This exact call")).to_be_checked()
    expect(option("This run")).to_be_checked()
    expect(option("This project")).to_be_disabled()
    expect(option("This project")).to_have_accessible_description(re.compile("project_grants=True"))
    option("Any call of shell").check()
    keys.press("Escape")
    expect(tab.button("Always allow")).to_be_focused()
    expect(tab.button(CONFIRM)).to_be_hidden()
    keys.press("Enter")
    expect(option("This exact call")).to_be_checked()
    expect(tab.button(CONFIRM)).to_be_enabled()
    keys.press("Enter")

    press(tab, "Always allow", "ls b")
    expect(tab.button(CONFIRM)).to_be_enabled()
    for key in ("ArrowDown", "Tab", "Tab", "ArrowDown", "Enter"):
        keys.press(key)
    expect(card_for(tab, "rm c")).to_be_visible()
    expect(grant_rows(tab.page)).to_contain_text(["exactly shell", "shell(command runs ls *)"])
    tab.button("Deny").click()
    assert tab.finish(1) == "['ls a', 'ls a', 'ls b', 'ls c']"
    expect(grant_rows(tab.page)).to_have_count(0)
    assert tab.run(2) == ""


def test_a_double_click_or_a_held_key_does_not_confirm_and_plain_approve_is_off(notebook):
    tab = notebook("shell('ls'); print(ran)", setup=SHELL)
    tab.start(1)
    confirm = tab.button(CONFIRM)
    tab.button("Always allow").dblclick()
    expect(confirm).to_be_enabled()
    tab.button("Approve").click(force=True)
    tab.page.keyboard.press("Escape")
    tab.page.keyboard.down("Enter")
    expect(confirm).to_be_enabled()
    tab.page.keyboard.down("Enter")
    tab.page.keyboard.up("Enter")
    tab.button("Deny").click()
    assert tab.finish(1) == "[]"


def test_a_rule_is_checked_as_it_is_typed_and_goes_with_an_edit(notebook):
    calls = """
def chatter():
    while not ran: an.emit("working"); time.sleep(0.05)
threading.Thread(target=chatter).start()
for line in ('git diff', 'git log -1', 'git status'): shell(line)
print(ran)"""
    tab = notebook(calls, setup=SHELL)
    tab.start(1)
    tab.button("Always allow").click()
    field = rule_field(tab.page)
    expect(field).to_have_value("shell(command runs git diff *)")
    tab.button("Edit").click()
    tab.page.get_by_label("command", exact=True).fill("git log")
    expect(field).to_have_value("shell(command runs git log *)")
    field.fill("shell(command runs ls *)")
    expect(field).to_have_accessible_description(re.compile("does not cover this call"))
    expect(tab.button(CONFIRM)).to_be_disabled()
    field.clear()
    tab.page.keyboard.type("shell(command runs {git log *,git status})", delay=20)
    expect(field).to_have_accessible_description(re.compile("^Calls of shell.*git status"))
    expect(field).to_be_focused()
    tab.command("launcher:create")
    expect(rule_field(tab.page.locator(".an-dock"))).to_have_value(re.compile("git status"))
    tab.button(CONFIRM).click()
    tab.open(tab.name)
    assert tab.finish(1) == "['git log', 'git log -1', 'git status']"


def test_a_rule_can_be_written_where_none_is_suggested_and_stays_text(notebook):
    setup = f"tag = an.guard(lambda label: ran.append(label), ask='*(label={MARKUP}*)')"
    tab = notebook(f"tag('{MARKUP}'); tag('{MARKUP}'); tag('{MARKUP}2')", setup=setup)
    tab.start(1)
    tab.button("Always allow").click()
    chooser = tab.page.get_by_role("group", name="Always allow", exact=True)
    expect(chooser.get_by_role("status")).to_contain_text(MARKUP)
    expect(rule_field(chooser)).to_have_value("")
    expect(chooser).to_contain_text("No rule is suggested, as this call has no command")
    rule_field(chooser).fill("*(label=a\u202eb)")
    expect(chooser).to_contain_text("The rule holds invisible characters.")
    rule_field(chooser).fill(f"*(label={MARKUP})")
    expect(rule_field(chooser)).to_have_accessible_description(
        re.compile("^Calls of .*<img src=x>")
    )
    tab.button(CONFIRM).click()
    expect(card_for(tab, f"{MARKUP}2")).to_be_visible()
    expect(grant_rows(tab.page)).to_contain_text([f"*(label={MARKUP})"])
    assert tab.page.locator(".an-root img").count() == 0


def test_a_new_grant_settles_the_other_open_cards_that_it_covers(notebook):
    calls = "with ThreadPoolExecutor(3) as pool: list(pool.map(shell, ['ls a', 'ls b', 'rm c']))"
    tab = notebook(f"{calls}\nprint(sorted(ran))", setup=SHELL)
    tab.start(1)
    expect(tab.button("Approve")).to_have_count(3)
    press(tab, "Always allow", "ls a")
    rule_field(tab.page).click()
    tab.button(CONFIRM).click()
    expect(tab.button("Approve")).to_have_count(1)
    press(tab, "Deny", "rm c")
    assert tab.finish(1) == "['ls a', 'ls b']"


def test_the_grant_of_an_agent_that_was_built_again_is_set_apart_and_can_be_revoked(notebook):
    cells = (
        "shell('pwd'); an.ask('Listed?', default='')",
        "old, shell = shell, build()\nshell('ls'); old('pwd')",
    )
    tab = notebook(*cells, setup=SHELL)
    tab.start(1)
    tab.button("Always allow").click()
    tab.page.get_by_label("This session").check()
    tab.button(CONFIRM).click()
    expect(grant_rows(tab.page)).to_have_count(1)
    tab.button("Give no answer").click()
    tab.finish(1)
    tab.start(2)
    expect(tab.cell(2).get_by_role("button", name="Always allow")).to_be_visible()
    expect(grant_rows(tab.page)).to_have_count(1)
    expect(grant_rows(tab.page)).to_contain_text("1 grant for another agent or function")
    tab.button("Revoke").click()
    expect(grant_rows(tab.page)).to_have_count(0)
    tab.button("Approve").click()
    expect(tab.cell(2).locator(".an-card", has_text="pwd")).to_be_visible()


def test_the_inbox_grants_and_its_revoke_reaches_a_running_kernel(notebook, context, server):
    calls = (
        "shell('ls a'); shell('ls b'); an.ask('Revoked?', default=''); shell('ls c'); print(ran)"
    )
    tab = notebook(calls, setup=SHELL)
    tab.start(1)
    inbox = open_inbox(context, server)
    inbox.get_by_role("button", name="Always allow").click()
    rule_field(inbox).fill("shell(command runs")
    expect(rule_field(inbox)).to_have_attribute("aria-invalid", "true")
    rule_field(inbox).fill("shell(command runs ls *)")
    inbox.get_by_role("button", name=CONFIRM).click()
    expect(card_for(tab, "Revoked?")).to_be_visible()
    expect(grant_rows(tab.page)).to_contain_text(["shell(command runs ls *) of coder"])
    row = grant_rows(inbox).filter(has_text="for this run")
    row.get_by_role("button", name="Revoke").click()
    expect(row).to_have_count(0)
    expect(grant_rows(tab.page)).to_have_count(0)
    tab.button("Give no answer").click()
    card_for(tab, "ls c").get_by_role("button", name="Deny").click()
    assert tab.finish(1) == "['ls a', 'ls b']"


def test_many_grants_are_folded_and_a_project_grant_is_revoked_in_the_panel(notebook, tmp_path):
    calls = f"""
import os; os.chdir({str(tmp_path)!r})
an.configure(project_grants=True, responder=lambda i: i.approve(grant=an.EXACT_CALL, keep="project"))
for n in range(25): shell(f"job{{n}}")
an.configure(responder=None)
an.ask("Go on?")"""
    tab = notebook(calls, setup=SHELL)
    tab.start(1)
    expect(tab.button("Show all 25 grants")).to_be_visible()
    expect(grant_rows(tab.page)).to_contain_text(["job22", "job23", "job24"])
    expect(grant_rows(tab.page)).to_have_count(3)
    tab.button("Show all 25 grants").click()
    grant_rows(tab.page).first.get_by_role("button", name="Revoke").dblclick(delay=300)
    expect(grant_rows(tab.page)).to_have_count(24)
    left = [grant for grant in list_grants() if grant.project == str(tmp_path)]
    assert [re.search(r"job\d+", grant.text)[0] for grant in left] == [
        f"job{n}" for n in range(1, 25)
    ]
    for grant in left:
        revoke_grant(grant.id)
    expect(grant_rows(tab.page)).to_have_count(0)
