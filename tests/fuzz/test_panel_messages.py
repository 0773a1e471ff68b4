"""Whatever a page sends, its panel can still be drawn, and only a yes runs the call."""

import json
import math
import threading
from contextlib import suppress

import pytest
from hypothesis import assume, event
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.notebook.cells import Cell
from agentnotify_nb.notebook.panels import PanelFrontend

from ..support import until
from .answering import ANSWERS, KEYS, is_a_yes, is_clear
from .running import fuzz
from .strategies import dumps, mutated

ROWS = {"text": "re", "errors": False, "calls": True, "run": 1, "start": 0, "open": [1]}
FOR_PANEL = [
    {"action": "hello", "savesDrafts": True, "missedToasts": False},
    {"action": "bye", "sequence": 3},
    {"action": "look", "page": "p", "query": ROWS},
    {"action": "conversation", "page": "p", "query": {"request": 1, "start": 0, "keep": False}},
    {"action": "revoke", "number": 1},
    {"action": "lift", "id": "denial"},
    {"action": "stop_run", "run": "task_0"},
    {"action": "note", "text": "Slower", "run": "task_0", "label": "clerk"},
    {"action": "resume"},
]
READS = [
    {"action": "views", "request": 1, "edits": [["amount", "6"]]},
    {"action": "choices", "request": 1, "rule": "refund(amount < 9)", "edits": []},
    {"action": "reveal", "request": 1, "name": "note"},
]
FOR_CARD = [{**message, "ticket": "TICKET"} for message in (*ANSWERS, *READS)]
messages = mutated(st.sampled_from([*FOR_CARD, *FOR_PANEL, None]), (*KEYS, "ticket", "query"))


class Host(PanelFrontend):
    """One running cell, with its display and its widget. The test does the drawing."""

    is_attended, lacks_page, awaits_page, origin = True, False, False, None

    def __init__(self, session):
        super().__init__(session)
        self.cell, self.updates = Cell(None), []
        self.cell.depth = 1

    def say(self, message):
        """Send a message as the page does, and draw the panel once that has been handled."""
        self.listener(message)
        until(lambda: not HANDLERS & {thread.name for thread in threading.enumerate()})
        self.updates.clear()
        self._panel(None).draw()

    def send(self, update):
        self.updates.append(
            json.loads(json.dumps(update, allow_nan=False, ensure_ascii=False).encode())
        )

    def new_widget(self, panel, listener):
        self.listener = listener
        return self

    def offer(self, prompt, run, *, wait, has_buttons):
        self._panel(run).ask(prompt)
        return True

    def cell_context(self):
        return self.cell.context

    def _cell(self, context):
        return self.cell

    def _new_display(self, cell):
        return Display()

    def ignore(self, *args, **kwargs):
        pass

    redraw = on_page_message = prompt_location = close = ignore


class Display:
    is_attended, origin = True, None

    def show(self, anchor, record, widget, *, is_draft):
        json.dumps(record, ensure_ascii=False).encode()


HANDLERS = {f"agentnotify-{name}" for name in ("answer", "views", "choices", "reveal", "revoke")}


@pytest.fixture
def host(session):
    session.dispatcher.frontend = host = Host(session)
    an.emit(an.GenerationEnd(content="I will refund it."))
    return host


def shown_ticket(call, host):
    prompt = call.prompt()
    until(lambda: host._panel(None).has_prompts)
    return prompt.ticket


@fuzz(150, message=messages)
def test_a_message_leaves_the_panel_working_and_only_a_yes_runs_the_call(call, host, message):
    text, sent = dumps(message).replace("TICKET", shown_ticket(call, host)), []
    with suppress(RecursionError):  # The kernel could not read it either.
        sent.append(json.loads(text))
    assume(sent)
    host.say(*sent)
    has_run = call.has_run()
    event(f"ran: {has_run}")
    assert is_a_yes(message, ("ticket", "request")) or not has_run
    for update in host.updates:
        replies = [*update["views"], *update["choices"], *update["reveals"]]
        errors = [reply["error"] for reply in replies if "error" in reply]
        for refusal in (*update["refusals"].values(), *errors):
            assert is_clear(refusal)


@pytest.mark.parametrize(
    "message",
    [
        None,
        {"action": "approve", "ticket": []},
        {"action": "revoke", "number": [1]},
        {"action": "look", "page": "p", "query": "all"},
        {"action": "look", "page": "\ud800", "query": {}},
        {"action": "views", "ticket": "0123456789ab", "request": math.nan},
    ],
)
def test_a_malformed_message_is_reported(host, capsys, message):
    host.say(message)
    assert "page was ignored" in capsys.readouterr().err


def test_half_a_character_in_a_refusal_does_not_stop_the_drawing(call, host):
    ticket = shown_ticket(call, host)
    host.say({"action": "always", "ticket": ticket, "rule": "refund(\ud83d"})
    assert "\\ud83d" in host.updates[0]["refusals"][ticket]
