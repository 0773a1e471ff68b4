"""The cells that are run again in each round, and the person who answers their prompts."""

import os
import signal

from tests.support.kernel import Client
from tests.support.model_server import ModelServer

NOTICES = 10  # In each round.

SETUP = """
%load_ext agentnotify_nb
import multiprocessing, sys
import agentnotify_nb as an
from benchmarks.soak import work
from tests.support.agents import Strands

model_url, agents_url, number = {model!r}, {agents!r}, 0
an.configure(watchdog=True, notifications=an.WebhookNotificationBackend({process!r}, timeout=2))
print(an.__path__[0])
"""
AGENT = """
number += 1
kit = Strands(model_url)
backends = [an.WebhookNotificationBackend(agents_url, timeout=2), work.Counting()]
an.watch(kit.agent, ask="delete_*", notifications=backends)
kit.run()
print("=", *(path for _, path in kit.ran))
"""
TIMEOUT = f"""
@an.guard(ask_timeout=0.2, on_deny="return")
def unanswered():
    return "ran"

with an.task("Count"):
    for each in range({NOTICES}):
        an.emit(f"Notice {{number}}.{{each}}")
    print("=", unanswered() == "ran")
"""
CHILD = """
method = "fork" if number % 10 else "spawn"
child = multiprocessing.get_context(method).Process(target=work.child, args=(number,))
child.start()
child.join()
print("=", child.exitcode)
"""


def value_of(client: Client, cell: str) -> str:
    """What a cell printed after `=`. Warnings about the receivers may be around it."""
    said = client.finish(cell)
    values = [line[2:] for line in said.splitlines() if line.startswith("= ")]
    return values[0] if values else said


def play_round(client: Client, model: ModelServer) -> list[str]:
    """Returns what went wrong."""
    paths = ["approved", "denied", "to-edit"]
    model.play([("read_file", {"path": "read"})], *([("delete_file", {"path": p})] for p in paths))
    cell = client.start(AGENT)
    client.answer()
    client.answer("deny")
    client.answer(edits=[["path", "edited"]])
    found = [("The agent", value_of(client, cell), "read approved edited")]

    found.append(("The unanswered call", value_of(client, client.start(TIMEOUT)), "False"))
    client.until(lambda: not client.cards)

    cell = client.start(CHILD)
    (card,) = client.wait_for_cards(1)
    os.kill(int(card["fields"][0]["text"]), signal.SIGKILL)
    found.append(("The killed child", value_of(client, cell), str(-signal.SIGKILL)))
    client.until(lambda: not client.cards)

    for kept in (client.messages, client.updates, client.outputs, model.requests):
        kept.clear()
    return [f"{what} gave {got!r}, not {due!r}." for what, got, due in found if got != due]
