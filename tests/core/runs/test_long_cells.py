"""`long_cells`, in a real kernel and in terminal IPython."""

import json
import subprocess
import sys
from datetime import datetime

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.runs.long_cells import title_of

from ...support import isolated_jupyter, until
from ...support.kernel import Client

KEY = "sk-ant-api03-" + "aB3dE6gH9k" * 9


@pytest.mark.parametrize(
    ("source", "title"),
    [
        ("model.fit(x, y)\nprint(score)", "Cell 7: model.fit(x, y)"),
        ("\n## Fit the model ##\nmodel.fit(x, y)", "Cell 7: Fit the model"),
        ("%%time\nimport os\nfrom a import (\n  b,\n  c)\n# ----\n  run(b)", "Cell 7: run(b)"),
        ("# %% Load\n#| echo: false\nimported = load()", "Cell 7: imported = load()"),
        ("import torch", "Cell 7: import torch"),
        ("%%time", "Cell 7"),
        ("@tool\ndef search(query): ...", "Cell 7: def search(query): ..."),
        ("fit('\x1b[2J')", "Cell 7: fit('\\x1b[2J')"),
        ("x" * 100_000, f"Cell 7: {'x' * 59}…"),
        (f"{'a' * 40} = f('{KEY}')", f"Cell 7: {'a' * 40} = f('[redacted]')"),
        ('connect(password="made-up-4711")', 'Cell 7: connect(password="[redacted]")'),
    ],
    ids=range(11),
)
def test_the_title_is_one_masked_line(source, title):
    assert title_of(source, 7) == title


def test_a_cell_starts_as_a_task_once_it_is_long_and_counts_from_its_beginning(session, seen):
    cell = session.long_cells.begin("fit()")
    set_at = datetime.now().astimezone()
    an.configure(long_cells=0.05, stall_alarm=0.001)
    until(lambda: seen.of(an.AgentStart))
    cell.end(None)
    assert seen.types() == ["task_started", "task_completed"]
    assert seen.one(an.AgentStart).timestamp <= set_at
    assert seen.one(an.AgentEnd).duration_seconds >= 0.05


@pytest.mark.parametrize("limit", [None, "1h"])
def test_a_short_cell_leaves_no_trace(session, home, limit):
    an.configure(long_cells=limit)
    session.long_cells.begin("fit()").end(ValueError())
    assert an.history() == []
    assert session.long_cells.running == {}


def test_a_hook_hears_of_it_and_its_failure_is_only_a_warning(session, seen, capsys):
    class Failing(an.AgentHook):
        def on_event(self, event):
            if isinstance(event, an.AgentEnd):
                raise KeyError(event.task_name)

    an.configure(long_cells=1e-9, hooks=Failing())
    session.long_cells.begin("fit()").end(None)
    assert "A hook failed on a long cell (KeyError: 'Cell: fit()')" in capsys.readouterr().err


# Every cell is long, so that no test depends on a clock.
SETUP = """# Set up
import asyncio, json, time, agentnotify_nb as an
ends = []
class Keeps(an.NotificationBackend):
    async def send(self, event, message):
        ends.append([event.task_name, event.status, event.error])
an.configure(long_cells=1e-9, notifications=Keeps(), notification_events=an.AgentEnd)
"""
TAKE = """an.flush(60)
print(json.dumps([end for end in ends if "an.flush" not in end[0]])); ends.clear()"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    client = Client(tmp_path_factory.mktemp("kernel"))
    client.run(SETUP)
    client.first_ends = json.loads(client.run(TAKE))
    client.run("%load_ext agentnotify_nb")
    client.run(TAKE)
    yield client
    client.close()


def ends_in(kernel):
    return [[name.split(": ", 1)[-1], *rest] for name, *rest in json.loads(kernel.run(TAKE))]


@pytest.mark.kernel
def test_the_cell_that_imports_the_package_and_sets_the_option_counts(kernel):
    assert kernel.first_ends == [["Cell 1: Set up", "completed", None]]


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("code", "ends"),
    [
        ("1 / 0", [["1 / 0", "failed", "ZeroDivisionError: division by zero"]]),
        ("await asyncio.sleep(0)", [["await asyncio.sleep(0)", "completed", None]]),
        ("%%capture\nx = 1", [["x = 1", "completed", None]]),
        (
            "# Outer\nfor code in ('1', '', '1 / 0'): get_ipython().run_cell(code)\n[][0]",
            [["Outer", "failed", "IndexError: list index out of range"]],
        ),
        ("%%agentnotify Mine\nx = 1", [["Mine", "completed", None]]),
        ("%%time\n%%agentnotify Mine\nx = 1", [["Mine", "completed", None]]),
        (
            "# Outer\nwith an.task('Inner'): pass",
            [["Inner", "completed", None], ["Outer", "completed", None]],
        ),
    ],
)
def test_each_cell_is_reported_once(kernel, code, ends):
    kernel.run(code)
    assert ends_in(kernel) == ends


@pytest.mark.kernel
@pytest.mark.parametrize("wait", ["time.sleep(600)", "await asyncio.sleep(600)"])
def test_an_interrupted_cell_is_reported(kernel, wait):
    cell = kernel.start(f"# Wait\nprint(1, flush=True); {wait}")
    kernel.until(lambda: kernel.text(cell))
    kernel.interrupt()  # ipykernel 6.17 never replies for a cell that this cancels in `await`.
    assert ends_in(kernel) == [["Wait", "interrupted", None]]


@pytest.mark.kernel
def test_it_has_the_number_beside_the_cell_and_adds_no_output(kernel):
    cell = kernel.start("1 + 1")
    kernel.finish(cell)
    (output,) = kernel.outputs[cell]
    ((name, _, _),) = json.loads(kernel.run(TAKE))
    assert name == f"Cell {output['execution_count']}: 1 + 1"


@pytest.mark.kernel
def test_in_terminal_ipython(tmp_path):
    typed = "import agentnotify_nb as an; an.configure(long_cells=1e-9)\n1 / 0\n"
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-confirm-exit"]
    env = isolated_jupyter(tmp_path)
    subprocess.run(command, input=typed, text=True, capture_output=True, env=env, check=True)
    (failed,) = an.history(type="task_failed")
    assert failed["task_name"] == "Cell 2: 1 / 0"
    assert len(an.history(type="task_completed")) == 1
