"""A real kernel, and a client that speaks for a notebook page. No browser."""

import os
import queue
import signal
import sys
import time
import uuid
from collections import defaultdict
from contextlib import suppress

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from . import MEASURES_COVERAGE, ROOT, TRANSPORT, isolated_jupyter, python_path, until
from .signals import HEAR_NUDGES

WIDGET = "application/vnd.jupyter.widget-view+json"
DRAFT = "agentnotify-draft"
LAUNCH = "import runpy; runpy.run_module('ipykernel_launcher', None, '__main__', alter_sys=True)"
CAN_NUDGE = hasattr(signal, "SIGURG")


class Client:
    """`shows_widgets=False` is a console: it takes input, but loads no widget.

    With `saves_drafts` false, it is a host that frames its outputs, such as VS Code.
    """

    def __init__(self, folder, *arguments, shows_widgets=True):
        env = isolated_jupyter(folder)
        # The kernel matrix names a folder that holds another version of ipykernel.
        env["PYTHONPATH"] = python_path(os.environ.get("AGENTNOTIFY_TEST_KERNEL"), ROOT)
        file = os.path.join(env["JUPYTER_RUNTIME_DIR"], "kernel.json")
        self.manager = KernelManager(connection_file=file, transport=TRANSPORT)
        launch = f"{HEAR_NUDGES}; {LAUNCH}" if CAN_NUDGE else LAUNCH
        argv = [sys.executable, "-c", launch, "-f", "{connection_file}", *arguments]
        self.manager._kernel_spec = KernelSpec(argv=argv, language="python")
        self.manager.start_kernel(env=env, cwd=str(folder))
        self.wire = self.manager.client()
        self.wire.start_channels()
        self.wire.wait_for_ready(120)
        self.shows_widgets, self.saves_drafts = shows_widgets, True
        self.messages = []
        self.cards = {}  # The open ones, by ticket.
        self.updates = []
        self.widgets = set()
        self.outputs = defaultdict(list)  # By request.
        self._displays = {}
        self._idle, self._clicked, self._replied = set(), set(), set()
        self._is_interrupting = False

    def start(self, code, **options):
        # After an error, a kernel goes on dropping requests until a moment after it reports idle.
        usual = {"allow_stdin": True, "stop_on_error": False}
        return self.wire.execute(code, **{**usual, **options})

    def finish(self, request):
        """Wait for a cell to end, and return what it printed, gave or raised."""
        self.until(lambda: request in self._idle)
        self._is_interrupting = False
        while request not in self._replied:  # Before 7.4, a request that crosses a reply is lost.
            self._replied.add(self.wire.get_shell_msg(timeout=60)["parent_header"]["msg_id"])
        return self.text(request)

    def run(self, code, **options):
        return self.finish(self.start(code, **options))

    def interrupt(self):
        self.manager.interrupt_kernel()
        self._is_interrupting = CAN_NUDGE

    def is_done(self, request):
        return request in self._idle

    def text(self, request):
        def words(output):
            if "ename" in output:
                return f"{output['ename']}: {output['evalue']}\n"
            return (
                output["data"]["text/plain"]
                if "execution_count" in output
                else output.get("text", "")
            )

        return "".join(map(words, self.outputs[request])).strip()

    def panel(self, request):
        """The cell's one panel, as its data by MIME type."""
        (output,) = [
            each for each in self.outputs[request] if "display_id" in each.get("transient", ())
        ]
        return output["data"]

    def record(self, request):
        """Wait for the panel to give way to its record."""
        self.until(lambda: WIDGET not in (data := self.panel(request)) and DRAFT not in str(data))
        return self.panel(request)["text/plain"]

    def wait_for_cards(self, number, timeout=60):
        return self.until(lambda: len(self.cards) == number and list(self.cards.values()), timeout)

    def click(self, card, action="approve", **details):
        if "edits" not in details:
            self._clicked.add(card["ticket"])
            self.cards.pop(card["ticket"], None)
        self.say(card["comm"], {"action": action, "ticket": card["ticket"], **details})

    def answer(self, action="approve", **details):
        (card,) = self.wait_for_cards(1)
        self.click(card, action, **details)
        return card

    def say(self, comm, content):
        self.send("comm_msg", {"comm_id": comm, "data": {"method": "custom", "content": content}})

    def send(self, kind, content, metadata=None):
        self.wire.shell_channel.send(self.wire.session.msg(kind, content, metadata=metadata))

    def reload(self):
        """Forget all, and ask for the widgets as a page does when it has loaded."""
        self.cards.clear()
        self.widgets.clear()
        comm = uuid.uuid4().hex
        opening = {"comm_id": comm, "target_name": "jupyter.widget.control", "data": {}}
        self.send("comm_open", opening, {"version": "1.0.0"})
        self.send("comm_msg", {"comm_id": comm, "data": {"method": "request_states"}})

    def type(self, text):
        """Wait for an input box, and fill it in."""
        label = self.wire.get_stdin_msg(timeout=60)["content"]["prompt"]
        self.wire.input(text)
        return label

    def until(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, dict(self.outputs)
            try:
                self._receive(self.wire.get_iopub_msg(timeout=0.05))
            except queue.Empty:
                if self._is_interrupting:
                    self.manager.signal_kernel(signal.SIGURG)
        return value

    def _receive(self, message):
        self.messages.append(message)
        kind, content = message["msg_type"], message["content"]
        request = message["parent_header"].get("msg_id")
        if kind == "status" and content["execution_state"] == "idle":
            self._idle.add(request)
        elif kind == "update_display_data":
            self._displays[content["transient"]["display_id"]].update(content)
        elif kind in ("stream", "error", "execute_result", "display_data"):
            self.outputs[request].append(output := dict(content))
            self._displays[content.get("transient", {}).get("display_id")] = output
        elif kind == "comm_open":
            self._load(content["comm_id"], content["data"].get("state", {}))
        elif kind == "comm_close":
            self.widgets.discard(content["comm_id"])
        elif kind == "comm_msg" and content["data"].get("method") == "update_states":
            for comm, model in content["data"]["states"].items():
                self._load(comm, model["state"])
        elif kind == "comm_msg" and content["data"].get("method") == "custom":
            self._update(content["comm_id"], content["data"]["content"])

    def _load(self, comm, state):
        if self.shows_widgets and "agentnotify" in state.get("_anywidget_id", ""):
            self.widgets.add(comm)
            self.say(comm, {"action": "hello", "savesDrafts": self.saves_drafts})

    def _update(self, comm, update):
        if comm not in self.widgets:
            return
        self.updates.append(update)
        for card in update["cards"]:
            if card["ticket"] not in self._clicked:
                self.cards[card["ticket"]] = {**card, "comm": comm, "anchor": update["anchor"]}
        for ticket, card in list(self.cards.items()):
            if card["comm"] == comm and ticket not in update["open"]:
                del self.cards[ticket]
        if "record" in update:
            self.say(comm, {"action": "bye", "sequence": update["sequence"]})

    def close(self):
        self.wire.stop_channels()
        if self.manager.has_kernel:
            if MEASURES_COVERAGE and self.manager.is_alive():
                self.manager.signal_kernel(signal.SIGTERM)
                with suppress(AssertionError):
                    until(lambda: not self.manager.is_alive(), 10)
            self.manager.shutdown_kernel(now=True)
