"""How a run that waits for its framework's own approval is shown and sent."""

import pytest

import agentnotify_nb as an

from ..support.agents import LangChain

pytestmark = pytest.mark.py311

DELETE = ("delete_file", {"path": "a.txt"})


def waiting_kit(url):
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    kit = LangChain(url, middleware=[HumanInTheLoopMiddleware({"delete_file": True})])
    an.watch(kit.agent)
    return kit


def test_the_saved_record_says_so(kernel, model):
    model.play([DELETE])
    cell = kernel.start(f"from {__name__} import waiting_kit; waiting_kit({model.url!r}).run();")
    assert kernel.finish(cell) == ""
    assert "Waiting for a person" in kernel.record(cell)
    assert "Finished" not in kernel.record(cell)


def test_so_do_the_channels_and_the_history(model, receiver, slack):
    backends = [an.WebhookNotificationBackend(receiver.url), an.SlackNotificationBackend(slack.url)]
    an.configure(notifications=backends)
    model.play([DELETE])
    waiting_kit(model.url).run()
    assert an.flush()
    assert receiver.bodies()[-1]["data"]["waiting"] is True
    assert "Waiting for a person" in str(slack.texts())
    assert "completed" not in str(slack.texts()).lower()
    assert "waiting for a person" in an.history().runs()._repr_html_()
    assert "waiting for a person" in str(an.history().transcript()).lower()
