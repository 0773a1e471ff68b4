"""A real stream, from the scripted model to a client that speaks for a page."""

import json
import threading

import pytest

from ..notebook.conftest import kernel, start_kernel  # noqa: F401

pytestmark = pytest.mark.kernel


def test_a_stream_is_sent_in_few_updates_and_no_piece_is_journaled(kernel, model):  # noqa: F811
    opened, read = threading.Event(), threading.Event()
    model.play([opened, *["w "] * 1000, "nearly ", read, "done."])
    agent = f"from tests.support.agents import Strands\nkit = Strands({model.url!r})"
    assert kernel.run(f"{agent}\nan.watch(kit.agent);") == ""

    def sent():
        return [json.dumps(update["conversation"]) for update in kernel.updates]

    cell = kernel.start("kit.run();")
    kernel.until(lambda: any("record" in each for each in sent()))
    (comm,) = [each for each in kernel.widgets if each in str(kernel.panel(cell))]
    kernel.say(comm, {"action": "conversation", "page": "p", "query": {}})
    opened.set()
    kernel.until(lambda: "w nearly" in sent()[-1])
    read.set()
    kernel.finish(cell)
    assert len(sent()) < 500
    assert len([each for each in sent() if "nearly done." in each]) == 1
    journaled = "print([each['type'] for each in an.history() if 'w w' in str(each)])"
    assert kernel.run(journaled) == "['generation_ended', 'message_added', 'task_completed']"
