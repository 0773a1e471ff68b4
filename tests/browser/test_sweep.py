"""A thousand agents on a cluster, in one panel."""

import os
import signal

import pytest
from playwright.sync_api import expect

from ..cluster.sweep import shipped
from ..support import ROOT, python_path, until

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]

SETUP = f"""
import os, sys; sys.path.insert(0, {str(ROOT)!r}); os.environ["PYTHONPATH"] = {python_path(ROOT)!r}
from distributed import Client, LocalCluster
from tests.cluster.sweep import CLUSTER, run_agent
client = an.watch(Client(LocalCluster(n_workers=2, threads_per_worker=8, **CLUSTER)), ask="ship")
"""
TALLY = """
found = an.history(session=an.history(limit=1)[0]["session_id"])
ends = [r for r in found if r["type"].startswith("task_") and "status" in r]
yeses = [r["arguments"]["order"] for r in found if r["type"] == "intervention_resolved" and r["outcome"] == "approved"]
steps = sum(r["type"] == "generation_ended" and not r["error"] for r in found)
print(sum(r["status"] == "completed" for r in ends), sum(r["status"] == "lost" for r in ends), steps, *yeses)
client.shutdown()
"""


def test_a_thousand_runs_with_a_hundred_prompts_and_a_killed_worker(notebook, tmp_path):
    (log := tmp_path / "log").touch()
    sweep = f"results = client.gather(client.map(run_agent, range(1000), log={str(log)!r}))\nprint(len(results), results.count('shipped'))"
    tab = notebook(f"{SETUP}\nprint(*client.run(os.getpid).values())", sweep, TALLY)
    victim = int(tab.run(1).split()[-1])
    tab.start(2)
    panel = tab.cell(2).locator(".an-panel")
    expect(panel.locator(".an-counts")).to_contain_text("16 waiting", timeout=120_000)
    expect(panel.locator(".an-sweep")).to_contain_text("of 1,000 jobs ended")
    rows = panel.locator(".an-row")
    expect(rows.first).to_contain_text("waiting")
    rows.first.locator("summary").press("Enter")
    expect(rows).to_contain_text(["Order", "120 tokens", "ship"])
    tab.button("All runs").press("Enter")

    def answer_those_shown():
        """Deny order 500, approve the rest, and say whether the cell has ended."""
        tab.page.evaluate(
            """document.querySelectorAll(".an-card:not([hidden])").forEach((card) => {
              const wanted = card.querySelector(".an-value").textContent === "500" ? "Deny" : "Approve";
              [...card.querySelectorAll("button")].find((each) => each.textContent === wanted).click();
            })"""
        )
        return any("text" in output and output["name"] == "stdout" for output in tab.outputs(2))

    until(lambda: answer_those_shown() or len(shipped(log)) >= 30, 300)
    unanswered = tab.page.locator(".an-card button:not([aria-disabled=true]):text-is('Approve')")
    expect(unanswered).to_have_count(16, timeout=120_000)  # The header may not know of a click yet.
    os.kill(victim, signal.SIGKILL)
    expect(panel.locator(".an-counts")).to_contain_text("8 failed")
    until(answer_those_shown, 400)
    assert tab.finish(2).endswith("1000 99")
    shown = tab.cell(2).locator(".agentnotify-record").text_content()
    done, lost, steps, *yeses = map(int, tab.run(3).split())
    # Dask also runs again what the dead worker had finished and not yet handed over.
    assert (done >= 1000, lost, steps) == (True, 8, 2 * done + 8)
    assert f"{done:,} finished · 8 failed · {steps:,} steps · {steps * 120:,} tokens" in shown
    assert (shipped(log), set(yeses)) == (sorted(yeses), set(range(0, 1000, 10)) - {500})
