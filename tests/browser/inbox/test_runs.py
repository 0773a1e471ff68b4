"""Runs in the inbox: the list, and the page of one."""

import re
import secrets

import pytest
from playwright.sync_api import expect

import agentnotify_nb as an
from agentnotify_nb.inbox import client

from ...support.agents.strands import Strands
from ...support.lab import accessibility_faults
from ...support.recording import HOSTILE
from .conftest import button, overflow

pytestmark = pytest.mark.browser

ERROR = f"{'The upload failed. ' * 130}{HOSTILE} This is its end."
NO_TASK = """
an.configure(responder=lambda prompt: prompt.deny("not today", by="user-a"))
an.guard(abs, on_deny="return")(-1)
"""


def tab(page, name):
    return page.get_by_role("tab", name=name)


def test_a_run_opens_to_its_calls_conversation_decisions_and_whole_error(page, visit, model, asker):
    kit, name = Strands(model.url), f"Tidy {secrets.token_hex(3)}"
    an.watch(kit.agent, ask="delete_*", block="refund")
    calls = [("delete_file", {"path": "old.csv"}), ("refund", {"amount": 5})]
    model.play(*([call] for call in calls), "I deleted **one** file.")

    @an.task(name)
    def work():
        kit.run("Tidy the exports")
        raise ValueError(ERROR)

    edit = {"action": "approve", "arguments": {"path": "older.csv"}, "reason": "wrong file"}
    client.answer(asker.ask(call=work).ticket, edit, "user-a", "command line")
    assert isinstance(asker.result.exception(), ValueError)
    visit()
    row = page.locator("#runs a", has_text=name)
    expect(row.locator("div").first).to_have_text(re.compile(r"^ValueError: The upload .*…$"))
    row.click()
    expect(page).to_have_url(re.compile(r"\?session=sess_\w+&run=task_\w+$"))
    page.reload()
    expect(page.locator(".an-run-head")).to_have_text(f"{name}failed")
    expect(page.locator("#outcome")).to_contain_text("The upload failed. " * 130)
    expect(page.locator("#outcome")).to_contain_text("This is its end.")
    decisions = page.locator("#decisions summary")
    expect(decisions).to_contain_text(
        ["Edited by user-a via command line: wrong file", "Blocked by refund"]
    )
    assert (
        page.locator(".an-row", has_text="refund")
        .last.locator(".an-detail")
        .bounding_box()["width"]
        > 60
    )
    decisions.first.click()
    expect(page.locator("#decisions ins")).to_be_visible()
    page.locator(".an-row summary", has_text="delete_file").click()
    expect(page.locator(".an-row .an-sections", has_text="deleted older.csv")).to_be_visible()
    assert accessibility_faults(page.locator("main")) == []
    assert overflow(page) == 0
    tab(page, "Conversation").click()
    expect(page.locator(".an-chat")).to_contain_text("Tidy the exports")
    expect(page.locator(".an-chat strong")).to_have_text("one")
    expect(page.locator("img")).to_have_count(0)
    assert accessibility_faults(page.locator("main")) == []


def test_a_running_runs_page_follows_it_and_links_to_its_prompt(page, visit, script):
    source = """
        with an.task("Nightly"):
            input()
            an.guard(abs, unattended="wait")(-7)
            input()
    """
    child = script(name := f"{secrets.token_hex(3)}.py", source)
    visit()
    page.locator("#runs a", has_text=name).click()
    expect(page.locator(".an-from")).to_contain_text(f"From {name}")
    print(file=child.stdin, flush=True)
    expect(page.locator(".an-run-head")).to_contain_text("waiting")
    page.get_by_role("link", name="Approval needed: abs(x=-7)").click()
    button(page, "Approve").click()
    expect(page.locator(".an-settled")).to_be_visible()
    page.go_back()
    expect(page.locator("#decisions")).to_contain_text("via inbox")
    expect(page.locator(".an-run-head")).to_contain_text("running")
    child.kill()
    expect(page.locator(".an-run-head")).to_contain_text("lost")
    an.emit("A later session recovers the killed one.")
    expect(page.locator("#outcome")).to_contain_text("The process ended before this did.")


def test_scripts_with_no_task_are_listed_even_from_a_journal_folder_of_their_own(
    page, visit, script, tmp_path
):
    prefix = secrets.token_hex(3)
    sources = {"usual": NO_TASK, "own": f"an.configure(journal={str(tmp_path / 'j')!r}){NO_TASK}"}
    for name, source in sources.items():
        assert script(f"{prefix}-{name}.py", source).wait(120) == 0
    visit()
    rows = page.locator("#runs a", has_text=prefix)
    expect(rows.locator("b")).to_have_text([f"{prefix}-own.py", f"{prefix}-usual.py"])
    expect(rows.first).to_contain_text("Denied by user-a")
    assert accessibility_faults(page.locator("#runs")) == []
    assert overflow(page) == 0
    rows.first.click()
    expect(page.locator(".an-from")).to_contain_text(f"{prefix}-own.py")
    expect(page.locator("#decisions summary")).to_contain_text(["abs(x=-1)Denied by user-a"])


@pytest.mark.parametrize("page", ["desktop"], indirect=True)
def test_a_long_list_grows_and_a_sweep_is_filtered_and_a_missing_run_says_so(page, visit):
    prefix = secrets.token_hex(3)
    for number in range(35):
        with an.task(f"{prefix} {number}"):
            pass
    with an.task(f"{prefix} long"):
        for number in range(300):
            an.emit(f"note {number}.")
    visit()
    expect(page.locator("#runs a")).to_have_count(30)
    button(page, "Show more").click()
    expect(page.locator("#runs a", has_text=prefix)).to_have_count(36)
    page.locator("#runs a", has_text=f"{prefix} long").click()
    expect(page.locator(".an-row").last).to_contain_text("note 299.")
    page.get_by_label("Filter the timeline").fill("note 17.")
    expect(page.locator(".an-row .an-detail")).to_have_text(["note 17.", "note 117.", "note 217."])
    visit("?session=sess_0123456789abcdef&run=task_1")
    expect(page.locator("#run")).to_contain_text("No journal has that run.")
