"""The notebooks that the servers offer. Each writes what happens to the file that its URL names."""

SETUP = """
import asyncio, os, threading
from concurrent.futures import ThreadPoolExecutor
import marimo as mo
import agentnotify_nb as an
from tests.support import until
query = mo.query_params().to_dict()

def note(text):
    with open(query["log"], "a") as file:
        file.write(f"{text}\\n")

@an.guard
def delete(path):
    note(f"deleted {path}")
    return f"deleted {path}"

def attempt(path, call=delete):
    try:
        return call(path)
    except an.ToolDenied as error:
        note(f"refused {path}: {error}")
"""

BUTTONS = [
    """
    slider = mo.ui.slider(0, 9, on_change=lambda value: note(f"slider {value}"))
    first = mo.ui.button(label="First", value=0, on_click=lambda _: note("first"))
    second = mo.ui.button(label="Second", value=0, on_click=lambda _: note("second"))
    mo.hstack([slider, first, second])
    """,
    'mo.output.append("Working"); _result = delete("one.csv"); mo.md(f"**{_result}**")',
    """
    @an.guard
    async def _move(path):
        note(f"moved {path}")
    await _move("two.csv")
    {"moved": "as a dict"}
    """,
    'delete("three.csv")',
    'delete("four.csv")',
    """
    from tests.support.agents import Strands
    kit = Strands(query["model"])
    an.watch(kit.agent, ask="delete_*")
    note(kit.run())
    try:
        kit.run()
    finally:
        note(kit.ran)
    """,
]

THREADS = [
    """
    with ThreadPoolExecutor() as _pool:
        _pool.submit(delete, "pooled.csv").result()
    """,
]

BACKGROUND = [
    """
    def _work(path, after):
        attempt(path)
        until(lambda: os.path.exists(query["log"] + ".go"))
        attempt(after)
    if not os.path.exists(query["log"]):
        note("started")
        threading.Thread(target=_work, args=("stale.csv", "late.csv"), daemon=True).start()
    """,
    'threading.Thread(target=attempt, args=["orphan.csv"], daemon=True).start()',
]

CALLBACKS = [
    """
    def _ask_later():
        until(lambda: os.path.exists(query["log"]))
        attempt("afterwards.csv")
    threading.Thread(target=_ask_later, daemon=True).start()
    raise ValueError("this cell has no panel yet")
    """,
    """
    an.configure(long_cells=0.001)
    threading.Thread(target=attempt, args=["behind.csv"], daemon=True).start()
    until(an.pending)
    raise ValueError("the cell failed")
    """,
    "chat = mo.ui.chat(lambda messages, _: delete(messages[-1].content))\nchat",
]

VIEWERS = [
    """
    from tests.browser.marimo.shared import send
    who = query["who"]
    an.configure(project_grants=True)

    def _send(text):
        note(send(text, password="hunter22"))
    with ThreadPoolExecutor() as _pool:
        for _step in ("first", "second", "third"):
            _pool.submit(attempt, f"{_step} of {who}", _send).result()
    """,
    """
    from tests.browser.marimo.shared import POOL, in_worker
    def _in_pool(path):
        note(POOL.submit(in_worker, path).result())
    attempt(f"last of {who}", _in_pool)
    attempt("after the tab has closed")
    """,
]

_NO_TAP = """
import marimo._runtime.context as _contexts
_kernel = _contexts.get_context()._kernel
_kernel.enqueue_control_request = lambda request, put=_kernel.enqueue_control_request: put(request)
"""
_NO_HOOKS = """
import marimo._runtime.commands as _commands
del _commands.ModelCustomMessage
"""

_LATE = """
import agentnotify_nb.notebook.marimo.runtime as _runtime
_runtime._REPLIES_NAME_THEIR_BOX = False
attempt("first.csv")
until(lambda: os.path.exists(query["log"] + ".go"))
attempt("second.csv")
"""

RESTART = [
    """
    an.configure(watchdog=True, notifications=an.WebhookNotificationBackend(query["hook"]))
    with an.task("unfinished"):
        note(os.getpid())
        delete("never.csv")
    """
]

NOTEBOOKS = {
    "buttons": [SETUP, *BUTTONS],
    "threads": [SETUP, *THREADS],
    "background": [SETUP, *BACKGROUND],
    "callbacks": [SETUP, *CALLBACKS],
    "viewers": [SETUP, *VIEWERS],
    "restart": [SETUP, *RESTART],
    "no_tap": [_NO_TAP + SETUP, 'attempt("typed.csv")', 'attempt("other.csv")'],
    "late": [_NO_TAP + SETUP, _LATE],
    "no_hooks": [_NO_HOOKS + SETUP, 'attempt("typed.csv")'],
}
