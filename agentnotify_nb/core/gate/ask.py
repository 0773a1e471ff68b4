"""Getting an answer to a prompt, whether an approval, a question or a request for more budget.

Start at `ask_and_wait`. It tries the user's `responder` function, then shows the prompt to people,
waits, and reports the outcome as an `InterventionResolved` event.
"""

import json
import time
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from typing import Any

from ..errors import RunStopped, Unanswered, name_of
from ..events import HumanIntervention, InterventionResolved
from ..outcomes import as_words
from ..policy.hooks import note_source
from ..policy.scopes import Scope, setting
from ..previews.option import is_in_preview
from ..prompts.details import Details
from ..prompts.prompt import Answer, Prompt, answering_via
from ..redaction.copies import redact
from ..redaction.secrets import MASK, Masker, asks_for_secret
from ..runs.run import Run
from ..tools.edits import Edit
from ..util.hashing import content_hash, is_same, salted_hash
from ..util.steps import Steps, call
from ..util.text import encodable
from ..util.values import UNSET
from .details import origin_of
from .new_grants import settle_covered

ALWAYS = "Always allow"  # The reason recorded for the answer that makes a grant.
NOBODY_THERE = (
    "No notebook page or terminal is there to ask. Run it where a person can answer, decide in "
    'code with responder=, or set unattended="wait" and answer from elsewhere.'
)
_IN_PREVIEW = "A preview cannot ask. Call an unguarded function in it."
_WITH_VALUE = ("answered", "responded")


class Clock:
    """Measures a duration. While it is in `enclosing_calls`, waits for a person are left out."""

    _began = 0.0  # A `time.perf_counter()`.

    def exclude(self, seconds: float) -> None:
        self._began += seconds


enclosing_calls: ContextVar[tuple[Clock, ...]] = ContextVar("agentnotify_calls", default=())


class waiting:
    """Wraps a wait for a person, so that it counts towards no duration, timeout or budget."""

    def __init__(self, run: Run) -> None:
        self._run, self._clocks = run, enclosing_calls.get()

    def __enter__(self) -> None:
        self._began = time.perf_counter()
        for run in self._run.lineage:
            run.time.count_wait(1)

    def __exit__(self, *_: object) -> None:
        for run in self._run.lineage:
            run.time.count_wait(-1)
        for clock in self._clocks:
            clock.exclude(time.perf_counter() - self._began)


def ask_and_wait(prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> Steps[Answer]:
    """Ask, and wait for the answer. Even after an error, the prompt is settled and reported."""
    try:
        with waiting(run):
            yield from offer_prompt(prompt, run, scopes)
            yield prompt  # Waits until the prompt is settled.
    except BaseException:
        prompt.settle(Answer("cancelled"))
        raise
    finally:
        yield from run.report(_resolution(prompt, run), scopes)
    assert prompt.answer is not None
    return prompt.answer


def offer_prompt(prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> Steps[None]:
    """Register a prompt and offer it to the responder, then to people. Does not wait for them."""
    run.session.prompts[prompt] = run
    prompt.when_settled(lambda: _on_settled(prompt, run))
    prompt.when_settled(run.when_halted(prompt.is_open))
    if is_in_preview():
        prompt.settle(Answer("unattended", _IN_PREVIEW))
    settle_covered([prompt])  # A grant made since the call was checked did not find this prompt.
    yield from _try_responder(prompt, run, scopes)
    if prompt.is_open():
        yield from _try_people(prompt, run, scopes)


def _on_settled(prompt: Prompt, run: Run) -> None:
    # Runs on the answering thread, so that no other prompt is approved after `stop()` returns.
    run.session.prompts.pop(prompt, None)
    _learn_if_secret(prompt, run)  # Also in the parent of a process that asked.
    if prompt.answer and prompt.answer.outcome == "stopped":
        run.stop(stop_text(prompt.answer))


def _learn_if_secret(prompt: Prompt, run: Run) -> bool:
    """Whether the answer is a password or the like, which is then masked from now on."""
    answer = prompt.answer
    if answer is None or answer.outcome != "answered" or answer.value is None:
        return False
    return prompt.choices is None and run.masker.learn_answer(prompt.reason, answer.value)


def stop_text(answer: Answer) -> str:
    return f"A person stopped the run{f': {answer.reason}' if answer.reason else '.'}"


def _try_responder(prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> Steps[None]:
    responder = setting(scopes, "responder")
    if responder is None or not prompt.is_open():
        return
    token = answering_via.set("responder")
    try:
        with run.active():
            yield from call(responder, prompt.interrupt)
    except Exception as error:
        run.fail(note_source(error, f"the responder {name_of(responder)}"))
    finally:
        answering_via.reset(token)


def _try_people(prompt: Prompt, run: Run, scopes: Sequence[Scope]) -> Steps[None]:
    if not run.session.offer(prompt, run, scopes):
        prompt.settle(Answer("unattended", NOBODY_THERE))
        return
    choices = None if prompt.choices is None else list(prompt.choices)
    event = HumanIntervention(
        **_identity(prompt),
        reason=prompt.reason,
        arguments=prompt.interrupt.arguments,
        choices=choices,
    )
    yield from run.report(event, scopes)


def _identity(prompt: Prompt) -> dict[str, Any]:
    """The fields that identify a prompt in both of its events."""
    tool = {"tool_name": prompt.tool_name, "tool_call_id": prompt.tool_call_id}
    return {"name": prompt.name, "agent": prompt.agent, "ticket": prompt.ticket, **tool}


def given_value(prompt: Prompt, answer: Answer) -> Any:
    """The real value that an answer gives. An edited result has its masked parts back."""
    is_edit = prompt.result is not None and isinstance(answer.value, Edit)
    return next(iter(answer.value.given.values())) if is_edit else answer.value


def _resolution(prompt: Prompt, run: Run) -> InterventionResolved:
    answer = prompt.answer or Answer("cancelled")
    before = prompt.interrupt.arguments
    response = given_value(prompt, answer) if answer.outcome in _WITH_VALUE else None
    if _learn_if_secret(prompt, run):
        response = MASK
    return InterventionResolved(
        **_identity(prompt),
        digest=_answer_hash(prompt, answer, response, run.masker),
        outcome=answer.outcome,
        by=answer.by,
        via=answer.via,
        reason=answer.reason or (ALWAYS if answer.always else ""),
        arguments=before,
        edited_arguments={**before, **answer.value.shown} if answer.outcome == "edited" else None,
        question=None if prompt.tool_name else prompt.reason,
        response=response,
        always=answer.always,
    )


def _answer_hash(prompt: Prompt, answer: Answer, response: object, masker: Masker) -> str | None:
    """A hash of the prompt and its answer, by which a replay recognises the same prompt."""
    if prompt.content is None or answer.outcome in ("timed_out", "cancelled", "unattended"):
        return None
    edit = answer.value if answer.outcome == "edited" else None
    given = answer.outcome in _WITH_VALUE and response is not MASK
    after = edit.content if edit else content_hash(response) if given else None
    recorded = InterventionResolved(outcome=answer.outcome, response=response if given else None)
    shown = (prompt.reason, prompt.shown.arguments, edit and edit.shown)
    # The hash of a result is slow too, so that a withheld one cannot be guessed from it.
    has_secret = prompt.result is not None
    has_secret |= MASK in json.dumps((shown, redact(recorded, masker).response))
    return salted_hash(prompt.content, after, has_secret=has_secret)


def question(
    run: Run,
    scopes: Sequence[Scope],
    text: str,
    choices: Iterable[Any] | None,
    timeout: float | None,
    default: Any = UNSET,
) -> Steps[Any]:
    """Ask a question and return the answer. Raises `Unanswered`, or the error of a halted run."""
    labelled = None if choices is None else _by_label(run, choices)
    run.raise_if_halted()
    prompt = Prompt(
        run.masker.mask(text, review=True),
        agent=run.agent,
        timeout=timeout,
        is_cancelled=lambda: run.halted is not None,
        choices=labelled,
        content=content_hash("question", run.agent, text, list(labelled or ())),
        details=Details(origin=origin_of(run), default=_default_text(run, text, labelled, default)),
        default=default,
    )
    answer = yield from ask_and_wait(prompt, run, scopes)
    run.raise_if_halted()
    if answer.outcome == "stopped":
        raise RunStopped(stop_text(answer))
    if answer.outcome != "answered":
        raise Unanswered(f"{prompt.reason!r}: {as_words(answer.outcome)}. {answer.reason}".strip())
    return answer.value


def _default_text(run: Run, text: str, labelled: dict[str, Any] | None, default: Any) -> str | None:
    """`None` if there is no default to offer, as when it is none of the choices."""
    if default is UNSET:
        return None
    if labelled is not None:
        return next((label for label, each in labelled.items() if is_same(each, default)), None)
    shown = encodable(run.masker.mask(str(default), review=True))
    return MASK if shown and default is not None and asks_for_secret(text) else shown


def _by_label(run: Run, choices: Iterable[Any]) -> dict[str, Any]:
    if isinstance(choices, str):
        raise TypeError("choices takes a list, such as ['yes', 'no'], not one string.")
    labelled: dict[str, Any] = {}
    for choice in choices:
        label = run.masker.mask(str(choice), review=True)
        labelled[f"{label} ({len(labelled) + 1})" if label in labelled else label] = choice
    if not labelled:
        raise ValueError("choices is empty. Give at least one, or leave it out for free text.")
    return labelled
