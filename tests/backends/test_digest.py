from contextlib import suppress

import agentnotify_nb as an

from ..support import until
from ..support.recording import in_thread, prompts


def sweep(runs):
    for number in range(runs):
        with suppress(KeyError), an.task(f"Run {number}"):
            {}[number] if number % 400 == 399 else None


def test_a_thousand_runs_are_a_few_mails_and_every_one_is_counted(mailbox, receiver):
    box = mailbox()
    an.configure({"email": box.settings(), "webhook": {"url": receiver.url, "batch_size": 100}})
    sweep(1000)
    assert an.flush(60)
    *single, digest = box.mail()
    assert len(single) <= 10
    assert digest["Subject"] == f"[agentnotify] Digest: {1000 - len(single):,} runs ended, 2 failed"
    assert "Run 799: ❌ Failed: KeyError: 799" in digest.get_body("plain").get_content()
    assert receiver.types().count("task_completed") == 998


def test_a_digest_comes_by_itself_and_a_lone_prompt_does_not_wait_for_it(slack, mailbox, waits):
    box = mailbox()
    an.configure(
        {
            "slack": {"webhook_url": slack.url, "digest": 0.2},
            "email": {**box.settings(), "digest": "1h"},
        }
    )
    sweep(30)
    in_thread(an.ask, "Well?", default=None)
    until(lambda: any("Question: Well?" in mail["Subject"] for mail in box.mail()))
    until(lambda: any(text.startswith("Digest: ") for text in slack.texts()))
    assert (len(box.mail()) <= 11, slack.faults) == (True, [])


def test_a_flood_of_prompts_is_summed_too(mailbox, waits):
    box = mailbox()
    an.configure({"email": box.settings()})
    [in_thread(an.ask, "Well?", default=None) for _ in range(30)]
    prompts(30)
    until(lambda: len(an.history(type="human_intervention")) == 30)
    assert (an.flush(), len(box.mail())) == (True, 11)
    assert any(mail["Subject"].endswith("20 of 20 new prompts still open") for mail in box.mail())


def test_it_can_be_turned_off(mailbox):
    box = mailbox()
    an.configure({"email": {**box.settings(), "digest": False}})
    sweep(15)
    assert (an.flush(), len(box.mail())) == (True, 15)


def test_prompts_that_come_one_at_a_time_are_never_held(mailbox, waits):
    box = mailbox()
    an.configure({"email": {**box.settings(), "events": "human_intervention"}})
    for number in range(12):
        answer = in_thread(an.ask, f"Number {number}?")
        until(lambda n=number: any(f"Question: Number {n}?" in m["Subject"] for m in box.mail()))
        assert (prompts(1)[0].answer("yes"), answer.result()) == (True, "yes")
