"""Clicks in real pages reach a busy kernel."""

import os
import signal

import pytest
from playwright.sync_api import expect

from ..notebook.test_kernel import WAYS_TO_WAIT
from ..support import ROOT, until
from ..support.lab import Tab

pytestmark = pytest.mark.browser

BOTH = pytest.mark.parametrize("ui", ["lab", "notebook"])


def card_for(tab, text):
    return tab.page.locator(".an-card", has_text=text)


def press(tab, name, text):
    card_for(tab, text).get_by_role("button", name=name, exact=True).click()


@BOTH
def test_each_button_has_its_effect_on_a_strands_agents_sync_call(notebook, model, ui):
    setup = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\nfrom tests.support.agents import Strands\n"
        f"kit = Strands({model.url!r})\nan.watch(kit.agent, ask=['delete_*', 'refund']);"
    )
    tab = notebook("print(kit.run())", "kit.run()", "print(kit.ran)", ui=ui, setup=setup)
    deletes = [[("delete_file", {"path": name})] for name in ("one.csv", "two.csv", "three.csv")]
    model.play(*deletes, *([("refund", {"amount": amount})] for amount in (41, 42)))
    tab.start(1)
    expect(tab.cell(1).locator(".an-header")).to_contain_text("Waiting for you")
    expect(tab.cell(1).locator(".an-header")).to_contain_text("1 step · 120 tokens")
    press(tab, "Approve", "one.csv")
    press(tab, "Edit", "two.csv")
    tab.page.get_by_label("path", exact=True).fill("edited.csv")
    tab.button("Approve edit").click()
    card_for(tab, "three.csv").get_by_placeholder("Reason").fill("still needed")
    press(tab, "Deny", "three.csv")
    press(tab, "Always allow", "41")
    tab.page.get_by_label("Any call of refund").check()
    press(tab, "Approve and allow", "41")
    assert tab.finish(1) == "Done."
    assert "Reason: still needed" in model.told()[2]
    expect(tab.page.locator(".an-toast")).to_contain_text(
        "Finished: end_turn (steps: 6, tokens: 720)"
    )

    model.play(*deletes)
    tab.start(2)
    press(tab, "Stop", "one.csv")
    assert tab.finish(2) == "RunStopped: A person stopped the run."
    expected = [("delete_file", "one.csv"), ("delete_file", "edited.csv")]
    assert tab.run(3) == str([*expected, ("refund", 41), ("refund", 42)])


@pytest.mark.every_kernel
def test_run_all_goes_through_every_way_to_wait_in_order(notebook):
    cells = [
        f"ran.clear()\n{code}\nprint(ran)".replace("'a'", f"'{name}'")
        for name, code in zip("abcdefg", WAYS_TO_WAIT.values(), strict=True)
    ]
    tab = notebook(*cells, "threading.Thread(target=delete, args='h').start()", "print(ran)")
    tab.command("notebook:run-all-cells")
    for name in "abcdefgh":
        card = tab.page.locator(".an-card", has=tab.page.get_by_text(name, exact=True))
        if name == "h":
            assert tab.finish(9) == "['g']"
        card.get_by_role("button", name="Approve", exact=True).click()
    assert [tab.finish(index) for index in range(1, 8)] == [f"['{name}']" for name in "abcdefg"]
    expect(tab.cell(8).locator(".agentnotify-record")).to_contain_text("approved")
    assert tab.run(9) == "['g', 'h']"


@BOTH
@pytest.mark.every_kernel
def test_a_reloaded_page_can_answer_and_keeps_the_record(notebook, ui):
    tab = notebook("delete('first'), delete('second')", "print(ran)", ui=ui, own_page=True)
    tab.start(1)
    expect(card_for(tab, "first")).to_be_visible()
    tab.save()
    tab.reload()
    press(tab, "Approve", "first")
    press(tab, "Approve", "second")
    expect(tab.cell(1).locator(".agentnotify-record")).to_contain_text("Finished")
    assert tab.run(2) == "['first', 'second']"
    assert "widget-view" not in tab.save().read_text()


def test_a_page_too_slow_to_restore_its_widgets_is_sent_the_prompt_anew(notebook, context, server):
    never = "import ipywidgets; ipywidgets.Widget._handle_control_comm_msg = lambda *_: None"
    first = notebook("delete('first'), delete('second')", "print(ran)", setup=never)
    first.start(1)
    expect(card_for(first, "first")).to_be_visible()
    first.save()
    second = Tab(context, server, first.name, busy=True)
    press(second, "Approve", "first")
    expect(first.cell(1).locator(".an-card", has_text="second")).to_be_visible()
    expect(first.button("Approve")).to_have_count(1)
    press(first, "Approve", "second")
    expect(second.cell(1).locator(".agentnotify-record")).to_contain_text("Finished")
    assert second.run(2) == "['first', 'second']"
    assert "widget-view" not in second.save().read_text()


def test_a_prompt_waits_for_a_closed_browser_and_a_second_tab_sees_the_answer(
    notebook, context, server, tmp_path
):
    go, asked = tmp_path / "go", tmp_path / "asked"
    tab = notebook(
        f"""
import pathlib
print("waiting", flush=True)
while not pathlib.Path({str(go)!r}).exists(): time.sleep(0.01)
an.configure(responder=lambda _: pathlib.Path({str(asked)!r}).touch())
delete("later")
""",
        "print(ran)",
        own_page=True,
    )
    tab.start(1)
    until(lambda: tab.outputs(1))
    tab.page.close()
    go.touch()
    until(asked.exists)
    first, second = (Tab(context, server, tab.name, busy=True) for _ in range(2))
    expect(card_for(first, "later")).to_be_visible()
    press(second, "Approve", "later")
    expect(first.button("Approve")).to_have_count(0)
    assert second.run(2) == "['later']"


def test_a_page_reloaded_before_the_first_event_still_gets_the_prompt(notebook, tmp_path):
    go = tmp_path / "go"
    wait = f"import os\nwhile not os.path.exists({str(go)!r}): time.sleep(0.01)"
    tab = notebook(
        f"print('waiting', flush=True)\n{wait}\ndelete('later')", "print(ran)", own_page=True
    )
    tab.start(1)
    until(lambda: tab.outputs(1))
    tab.reload()
    go.touch()
    press(tab, "Approve", "later")
    assert tab.run(2) == "['later']"


def test_a_dropped_connection_loses_no_prompt(notebook):
    tab = notebook("print(delete('first'), delete('second'))")
    tab.start(1)
    expect(card_for(tab, "first")).to_be_visible()
    tab.js("await nb.sessionContext.session.kernel.reconnect();")
    press(tab, "Approve", "first")
    press(tab, "Approve", "second")
    assert tab.finish(1) == "deleted first deleted second"


def test_a_widget_that_loads_slowly_still_shows_its_prompt_and_its_toast(notebook):
    setup = (
        "from agentnotify_nb.notebook.widgets import PanelWidget as W\n"
        "W._esm = 'await new Promise((go) => setTimeout(go, 2500));\\n' + W._esm"
    )
    tab = notebook("print(delete('slow'))", "an.emit('hello there')", setup=setup)
    tab.start(1)
    press(tab, "Approve", "slow")
    assert tab.finish(1) == "deleted slow"
    tab.start(2)
    expect(tab.page.locator(".an-toast", has_text="hello there")).to_be_visible()


@pytest.mark.parametrize(
    "ending",
    [
        "await nb.sessionContext.session.kernel.interrupt();",
        "await nb.sessionContext.restartKernel();",
        "await nb.sessionContext.shutdown();",
        "nb.context.model.dirty = false; nb.dispose();",
    ],
    ids=["interrupt", "restart", "shutdown", "close"],
)
def test_no_live_button_is_left(notebook, ending):
    tab = notebook(WAYS_TO_WAIT["pool"], *["pass"] * 40)
    tab.start(1)
    expect(tab.button("Approve")).to_be_visible()
    tab.scroll_to(41)
    expect(tab.page.locator(".an-dock .an-card")).to_be_visible()
    tab.js(ending)
    expect(tab.page.locator(".an-card")).to_have_count(0)


def test_a_killed_kernel_leaves_a_record_and_no_button(notebook):
    tab = notebook("import os; print(os.getpid(), flush=True); delete('a')")
    tab.start(1)
    expect(tab.button("Approve")).to_be_visible()
    os.kill(int(tab.outputs(1)[0]["text"]), signal.SIGKILL)
    expect(tab.cell(1)).to_contain_text('tool delete path="a" [lost]')
    expect(tab.page.locator(".an-card")).to_have_count(0)
    assert "widget-view" not in str(tab.outputs(1))
