"""Steering, the timeline and replay, in real JupyterLab."""

import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from ..support import ROOT, until
from ..support.recording import agentnotify

pytestmark = pytest.mark.browser


def agent_cell(model, options=""):
    return (
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\nfrom tests.support.agents import Strands\n"
        f"kit = Strands({model.url!r})\nan.watch(kit.agent, {options});"
    )


def test_a_looping_agent_is_caught_paused_stepped_given_a_note_and_stopped(notebook, model):
    model.play(*[[("read_file", {"path": "same"})]] * 100_000)
    tab = notebook("kit.run()", "print(delete.__wrapped__('next'))", setup=agent_cell(model))
    tab.start(1)
    header = tab.cell(1).locator(".an-header")
    expect(tab.cell(1).locator(".an-alarm")).to_contain_text(
        "times running with the same arguments"
    )
    tab.button("Pause").click()
    expect(header).to_contain_text("Paused")
    before = len(model.requests)
    tab.page.get_by_label("A note that the model reads").fill("it is <b>empty</b>; move on")
    for _ in range(2):
        tab.button("Step").click()
        expect(tab.cell(1).locator(".an-why")).to_have_text("You stepped to this call.")
        expect(tab.button("Always allow")).to_have_count(0)
        tab.button("Approve").click()
        expect(header).to_contain_text("Paused")
    assert "this run: it is <b>empty</b>; move on" in model.told()[-1]
    assert len(model.requests) - before in (1, 2)  # It was held before a tool, or before the model.
    tab.button("Stop tidy: go").click()
    assert tab.finish(1) == "RunStopped: A person stopped the run."
    expect(tab.cell(1).locator(".agentnotify-record")).to_contain_text("Stopped")
    assert tab.run(2) == "deleted next"


def test_a_budget_has_a_meter_and_a_card(notebook, model):
    model.play(*([("read_file", {"path": str(n)})] for n in range(9)))
    tab = notebook(
        "kit.run()", setup=agent_cell(model, "budget=an.Budget(tokens=300, seconds='1h')")
    )
    tab.start(1)
    expect(tab.cell(1).locator(".an-meter")).to_have_text("360 of 300 tokens")
    tab.button("Allow more").click()
    expect(tab.cell(1).locator(".an-meter")).to_have_text("720 of 660 tokens")
    tab.button("Stop").click()
    assert tab.finish(1).startswith("RunStopped")


def test_a_repeated_denial_is_lifted_and_a_grant_revoked(notebook):
    tab = notebook(
        "tool = an.guard(lambda n: 'ran', on_deny='return')\n"
        "with an.task('t'): print(tool(1)[:8], tool(1)[:8], an.ask('Lift it'), tool(1), tool(2), an.ask('Revoke it'), tool(3)[:8])"
    )
    tab.start(1)
    tab.button("Deny").click()
    expect(tab.cell(1).locator(".an-row", has_text="denied again")).to_be_visible()
    for link, answer in (("Ask me again", "Always allow"), ("Revoke", "Deny")):
        tab.button(link).click()
        expect(tab.button(link)).to_have_count(0)
        tab.page.get_by_label("Your answer").fill("ok")
        tab.button("Send").click()
        tab.button(answer).click()
        if answer == "Always allow":
            tab.page.get_by_label("Any call of").check()
            tab.button("Approve and allow").click()
    assert tab.finish(1) == "A person A person ok ran ran ok A person"


CALLS = """
@an.guard(ask=False)
def look(n):
    if n == 7777: raise KeyError("lost")
    return f"saw {n}"
with an.task("Many"):
    for n in range(10_000):
        try: look(n)
        except KeyError: pass
    an.ask("Go on?", choices=["Yes"])
"""


def browse(page, panel):
    rows, scroller = panel.locator(".an-row"), panel.locator(".an-list")
    scroller.evaluate("list => list.scrollIntoView({block: 'center'})")
    expect(rows.filter(has_text="n=9999")).to_be_in_viewport()
    for number in (5000, 4990, 0, 9000):
        scroller.evaluate(f"list => list.scrollTop = {number * 22}")
        expect(rows.filter(has=page.get_by_text(f"n={number + 3}", exact=True))).to_be_in_viewport()
        assert rows.count() <= 120
    rows.filter(has_text="n=9003").click()
    expect(panel.get_by_text("saw 9003")).to_be_in_viewport()
    panel.get_by_label("Errors only").check()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("n=7777")
    panel.get_by_label("Errors only").uncheck()
    panel.get_by_label("Filter the timeline").fill("LOOK n=123")
    expect(rows).to_have_count(11)


def test_ten_thousand_calls_scroll_in_a_bounded_page_live_ended_and_from_history(notebook):
    tab = notebook(
        CALLS, "%agentnotify history --timeline", "%agentnotify history --runs --limit 1"
    )
    tab.start(1)
    expect(tab.button("Yes")).to_be_visible(timeout=90_000)
    browse(tab.page, tab.cell(1).locator(".an-panel"))
    tab.button("Yes").click()
    tab.finish(1)
    ended = tab.cell(1).locator(".agentnotify-record .an-panel")
    ended.get_by_label("Filter the timeline").fill("n=42")
    expect(ended).to_contain_text("111 rows found")
    tab.run(2)
    past = tab.cell(2).locator(".an-panel")
    expect(past.locator(".an-header")).to_contain_text("10,000 tool calls")
    browse(tab.page, past)
    tab.run(3)
    assert ">Many</td>" in tab.outputs(3)[0]["data"]["text/html"]
    assert "widget-view" not in tab.save().read_text()


def test_answers_given_in_the_page_are_replayed_under_nbconvert(notebook, server):
    replay = "import os\nif os.path.exists('answers.jsonl'): an.configure(responder=an.replay('answers.jsonl'))"
    calls = "for name in ['a', 'b', 'c']:\n    try: delete(name, token='made-up-token')\n    except an.ToolDenied as no: print(name, str(no)[:20])\nprint(ran)"
    tab = notebook(calls, setup=replay)
    tab.start(1)
    tab.button("Edit").click()
    tab.page.get_by_label("path", exact=True).fill("edited")
    for name, button in zip("abc", ("Approve edit", "Deny", "Approve"), strict=True):
        until(
            lambda name=name: (
                name == "a" or tab.page.locator(".an-card .an-value").first.inner_text() == name
            )
        )
        tab.button(button).click()
    live = tab.finish(1)
    assert live == "b A person denied this\n['edited', 'c']"
    (answers := server.root / "answers.jsonl").write_text(
        agentnotify("history", "--answers", env=server.env).stdout
    )

    def convert(path):
        command = [
            sys.executable,
            "-m",
            "nbconvert",
            "--execute",
            "--to=notebook",
            "--stdout",
            path,
        ]
        done = subprocess.run(command, env=server.env, capture_output=True, text=True, check=True)
        outputs = nbformat.reads(done.stdout, 4).cells[1].outputs
        return "".join(each.text for each in outputs if each.get("name") == "stdout").strip()

    try:
        saved = tab.save()
        assert convert(saved) == live
        (changed := server.root / "changed.ipynb").write_text(
            saved.read_text().replace("'b', 'c']:", "'b', 'd']:")
        )
        assert convert(changed).splitlines()[1:] == ["d This call to delete ", "['edited']"]
    finally:
        answers.unlink()
