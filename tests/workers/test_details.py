"""The details, diffs and previews of a prompt that another process asks, and Respond to it."""

import json
import os
import threading

import agentnotify_nb as an
from agentnotify_nb.core.prompts.card import apply_answer, call_views
from agentnotify_nb.core.prompts.prompt import prompt_of
from agentnotify_nb.core.redaction.secrets import keep_secret

from ..support import until
from ..support.recording import prompts
from . import jobs
from .test_multiprocess import pool as pool


def finished_views(interrupt, **message):
    def finished():
        views = call_views(prompt_of(interrupt), message)
        return not views.get("isPending") and json.dumps(views)

    return until(finished)


def test_a_response_reaches_the_child_and_its_prompt_names_its_task(pool, waits):
    an.configure(ask="refund")
    result = pool.submit(jobs.job, 5)
    (prompt,) = prompts(1)
    assert prompt.origin["task"] == "Job 5"
    prompt.respond({"id": 7})
    assert result.result() == {"id": 7}


def test_the_child_gets_its_own_default(pool, waits):
    result = pool.submit(an.ask, "Which size?", default=(4, 3))
    prompt = prompt_of(prompts(1)[0])
    assert prompt.details.default == "(4, 3)"
    apply_answer(prompt, {"action": "answer", "value": ""}, None, "test")
    assert result.result() == (4, 3)


def test_a_default_is_masked_by_the_secrets_that_only_the_parent_knows(pool, waits):
    pool.submit(os.getpid).result()
    keep_secret("plain-old-words")
    result = pool.submit(an.ask, "Which name?", default="plain-old-words")
    prompt = prompt_of(prompts(1)[0])
    assert prompt.details.default == "[redacted]"
    apply_answer(prompt, {"action": "answer", "value": ""}, None, "test")
    assert result.result() == "plain-old-words"


def test_a_preview_runs_in_the_child_and_again_for_an_edit(pool, waits):
    parent = os.getpid()
    an.configure(
        ask="refund", preview=lambda e: f"{e.arguments['amount']} EUR, {os.getpid() != parent}"
    )
    result = pool.submit(jobs.job, 5)
    (prompt,) = prompts(1)
    assert "5 EUR, True" in finished_views(prompt)
    assert "6 EUR, True" in finished_views(prompt, edits=[("amount", "6")])
    prompt.approve()
    assert result.result() == (5, "hunter2222")


def test_a_preview_that_cannot_be_pickled_decides_nothing(pool, waits):
    lock = threading.Lock()
    an.configure(ask="refund", preview=lambda event: str(lock.locked()))
    result = pool.submit(jobs.job, 5)
    (prompt,) = prompts(1)
    assert "cannot be pickled" in finished_views(prompt)
    prompt.approve()
    assert result.result() == (5, "hunter2222")


def test_a_childs_result_is_reviewed_here_and_edited(pool, seen, waits):
    keep_secret("hunter2222")
    an.configure(review="refund")
    result = pool.submit(jobs.job, 5)
    (prompt,) = prompts(1)
    assert prompt.name == "result"
    assert prompt.result == [5, "[redacted]"]
    prompt.approve({"result": [5, "none"]})
    assert result.result() == (5, "none")


def test_a_childs_withheld_result_reaches_no_backend(pool, seen, waits):
    an.configure(review="refund")
    result = pool.submit(jobs.job, 5)
    prompts(1)[0].deny()
    assert "withheld" in result.result()
    assert "withheld" in until(lambda: seen.of(an.ToolEnd))[0].output
