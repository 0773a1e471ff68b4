import time

import pytest

import agentnotify_nb as an

from ..support import until


def test_a_prompt_that_is_answered_in_time_makes_no_noise(asker, slack, receiver):
    an.configure(
        {"slack": {"webhook_url": slack.url, "after": "2m"}, "webhook": {"url": receiver.url}}
    )
    prompt = asker.ask(5)
    with an.task("Not held up"):
        pass
    assert (an.flush(), "human_intervention" in receiver.types()) == (True, True)
    prompt.approve()
    assert (asker.result.result(), an.flush()) == ("refunded", True)
    assert [text.partition("\n")[0] for text in slack.texts()] == ["Task Completed: Not held up"]


def test_one_that_is_still_open_is_sent_and_then_its_outcome(asker, mailbox):
    box, began = mailbox(), time.monotonic()
    an.configure({"email": {**box.settings(), "after": "0.3s"}})
    prompt = asker.ask(5, "x" * 5000)
    (mail,) = until(box.mail)
    assert time.monotonic() - began >= 0.3
    assert "does not show it whole" in mail.get_body("plain").get_content()
    prompt.deny()
    asker.result.result()
    assert (an.flush(), box.mail()[1]["Subject"]) == (True, "[agentnotify] Denied: refund")


def test_after_takes_a_duration():
    with pytest.raises(an.ConfigError, match="after='soon' is not a duration"):
        an.configure({"webhook": {"url": "https://example.com", "after": "soon"}})
