"""The header, a sweep's counts, alarms and notes, in real JupyterLab."""

import re
import threading

import pytest
from playwright.sync_api import expect

from ..support import until
from ..support.lab import accessibility_faults
from ..support.steered import setup_cell, until_in_slow

pytestmark = pytest.mark.browser

READ = ("read", {"path": "a"})
OVERFLOWING = """panel => [...panel.querySelectorAll(".an-header *, .an-alarm *")]
    .filter((each) => each.getBoundingClientRect().right > panel.getBoundingClientRect().right)
    .map((each) => each.textContent)"""
BARS = "rows => rows.map((row) => row.querySelector('.an-bar').style.backgroundImage)"


def state(tab, index):
    return tab.cell(index).locator(".an-header .an-state")


def record(tab, index):
    tab.finish(index)
    return tab.cell(index).locator(".agentnotify-record")


def span(bar):
    """Where a bar begins and ends, in per cent."""
    return [float(number) for number in re.findall(r"([\d.]+)%", bar)[-2:]]


def test_the_header_of_a_loop_is_true_when_it_is_stopped_interrupted_or_retried(notebook, tmp_path):
    loop = "for n in range(3):\n    look(n)\n    wait_for(go / '{}')"
    retry = "for n in range(2):\n    try:\n        with an.task('try'): n or broken()\n"
    cells = (loop.format("on"), loop.format("never"), f"{retry}    except KeyError: pass")
    tab = notebook(*cells, "look(1); 1 / 0", setup=setup_cell(tmp_path))
    tab.start(1)
    expect(tab.cell(1).locator(".an-row")).to_contain_text("done")
    assert state(tab, 1).inner_text() == "Running"
    tab.button("Stop the run").click()
    expect(state(tab, 1)).to_have_text("Stopping")
    (tmp_path / "on").touch()
    expect(record(tab, 1)).to_contain_text("Stopped")
    tab.start(2)
    expect(state(tab, 2)).to_have_text("Running")
    tab.command("notebook:interrupt-kernel")
    expect(record(tab, 2)).to_contain_text("Interrupted")
    tab.start(3)
    expect(record(tab, 3)).to_contain_text("Finished")
    expect(record(tab, 3)).to_contain_text("1 failed run")
    tab.start(4)
    expect(record(tab, 4)).to_contain_text("Failed")


def test_a_sweep_has_a_true_total_and_keeps_stopped_apart_from_failed(notebook, tmp_path):
    mapped = (
        "with ThreadPoolExecutor(6) as pool: jobs = pool.map(numbered, range(30), [go / 'on'] * 30)"
    )
    tab = notebook(mapped, setup=setup_cell(tmp_path))
    tab.start(1)
    strip = tab.cell(1).locator(".an-sweep")
    expect(strip).to_contain_text("1 of 30 jobs ended6 running")
    expect(strip).to_contain_text("1 failed before starting")
    assert accessibility_faults(strip) == []
    until_in_slow(tmp_path, 6)
    tab.button("Stop the run").click()
    expect(state(tab, 1)).to_have_text("Stopping")
    (tmp_path / "on").touch()
    expect(record(tab, 1)).to_contain_text("Stopped")
    expect(record(tab, 1)).to_contain_text("27 stopped · 3 failed before starting")


def test_pause_on_dask_ends_as_paused(notebook, tmp_path):
    cluster = (
        "from distributed import Client, LocalCluster; from tests.cluster.sweep import CLUSTER\n"
        "client = an.watch(Client(LocalCluster(n_workers=1, threads_per_worker=4, **CLUSTER)))"
    )
    sweep = "client.gather(client.map(busy, [f'doc {n}' for n in range(9)], path=go / 'on', seconds=3));"
    tab = notebook(sweep, "client.shutdown()", setup=f"{setup_cell(tmp_path)}\n{cluster}")
    tab.start(1)
    expect(tab.cell(1).locator(".an-sweep")).to_contain_text("0 of 9 jobs ended4 running")
    tab.button("Pause").click()
    expect(state(tab, 1)).to_have_text("Paused")
    expect(tab.cell(1).locator(".an-sweep")).to_contain_text("0 running0 waiting4 paused")
    (tmp_path / "on").touch()
    tab.button("Resume").click()
    expect(record(tab, 1)).to_contain_text("9 finished")
    tab.run(2)


def test_a_note_names_its_run_and_says_whether_a_model_read_it(notebook, model, tmp_path):
    in_child, in_last = threading.Event(), threading.Event()
    model.play([("delegate", {})], [in_child, READ], [], [in_last])
    tab = notebook(
        f"def delegate() -> str:\n    'Delegate.'\n    return run_reader({model.url!r}, 'Read it')\n"
        f"agent_with({model.url!r}, delegate, name='lead')('Lead');",
        setup=setup_cell(tmp_path),
    )
    tab.start(1)
    notes, box = tab.cell(1).locator(".an-notes"), tab.page.get_by_label("A note that the model")
    until(lambda: len(model.requests) == 2, 120)
    tab.button("Pause").click()
    whose = tab.page.get_by_label("The run that gets the note")
    expect(whose.locator("option:checked")).to_have_text("lead: Lead")
    whose.select_option(index=1)
    box.fill("<b>be brief</b>")
    tab.button("Leave note").click()
    expect(notes).to_contain_text("Goes with the next tool result: <b>be brief</b> (for lead")
    expect(notes).to_contain_text("tidy: Read it)")
    assert accessibility_faults(tab.cell(1).locator(".an-note")) == []
    tab.button("Resume").click()
    in_child.set()
    expect(notes).to_contain_text("Told the model: <b>be brief</b>")
    until(lambda: len(model.requests) == 4, 120)
    tab.button("Pause").click()
    box.fill("too late")
    box.press("Enter")
    expect(notes).to_contain_text("Goes with the next tool result: too late (for lead: Lead)")
    tab.button("Stop the run").click()
    expect(state(tab, 1)).to_have_text("Stopping")
    in_last.set()
    expect(record(tab, 1)).to_contain_text("No model read this note: too late (for lead: Lead)")
    expect(record(tab, 1)).to_contain_text("Told the model: <b>be brief</b>")


def test_an_alarm_stands_names_its_run_and_stops_only_that(notebook, tmp_path):
    tab = notebook(
        "with ThreadPoolExecutor() as pool:\n    good = pool.submit(busy, 'good', go / 'on', seconds=3)\n"
        "    bad = pool.submit(busy, 'bad', go / 'never', repeats=True, seconds=1)\n"
        "print(good.exception(), bad.exception())",
        setup=setup_cell(tmp_path),
    )
    tab.start(1)
    alarm = tab.cell(1).locator(".an-alarm")
    expect(alarm).to_contain_text("Stalled: bad")
    first, text = alarm.element_handle(), alarm.text_content()
    expect(alarm).not_to_have_text(text)
    assert first.evaluate("line => line.isConnected")
    assert accessibility_faults(alarm) == []
    assert accessibility_faults(tab.cell(1).locator(".an-header")) == []
    panel = tab.cell(1).locator(".an-panel")
    panel.evaluate("panel => panel.style.width = '270px'")  # As in JupyterLab on a phone.
    assert panel.evaluate(OVERFLOWING) == []
    tab.button("Stop bad").click()
    expect(tab.cell(1).locator(".an-header")).to_contain_text("1 stopped run")
    expect(alarm).to_have_count(0)
    (tmp_path / "on").touch()
    assert tab.finish(1) == "None A person stopped the run."


def test_a_wait_at_a_budget_prompt_is_not_in_the_models_bar(notebook, model, tmp_path):
    model.play([READ])
    tab = notebook(
        f"an.configure(budget=an.Budget(tokens=100)); run_reader({model.url!r}, 'Read it')\n"
        "wait_for(go / 'on')",
        setup=setup_cell(tmp_path),
    )
    tab.start(1)
    expect(tab.cell(1).locator(".an-row", has_text="budget")).to_contain_text("waiting")
    tab.button("Allow more").click()
    rows = tab.cell(1).locator(".an-row")
    expect(rows.first).to_contain_text("finished")
    *_, wait, call = map(span, rows.evaluate_all(BARS))  # All at once, as the scale keeps growing.
    assert call[0] >= wait[1] - 1.1  # A bar is at least 1% wide.
    (tmp_path / "on").touch()
    tab.finish(1)
