"""The words for an entry, in any medium. They are masked again: a run may know more by now."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from ..core.events import InterventionResolved, ToolEnd, decision_text, signature
from ..core.outcomes import WAITING, as_words, decided
from ..core.redaction.copies import TEXT_LIMIT
from ..core.util.text import count, shorten
from .entries import Call, Entry, Message, Outcome, Question

_CUT = re.compile(r"… \(([\d,]{1,20}) more characters\)\Z")
_SIGNATURE_LIMIT = 200
_MAX_DEPTH = 4
_YES = ("approved", "edited", "answered", "responded")
_SPEAKERS = {"user": "User", "system": "System"}

Fact = tuple[str, str]  # A label and a text.


class Wording(Struct, frozen=True):
    kind: str  # A message's role, or "step" for all else.
    title: str
    detail: str = ""  # A call's arguments, which follow its name.
    status: str = ""
    tone: str = ""
    markdown: str = ""
    remark: str = ""  # On the message, or on who decided.
    facts: tuple[Fact, ...] = ()


def heading_of(entry: Entry, previous: Entry | None) -> str:
    """The run that an entry is in, if the entry before it is in another."""
    group = entry.group
    if group is previous.group if previous else group.parent is None:
        return ""
    if group.parent is None:
        return "Outside any run"
    names = [shorten(entry.masker.mask_name(str(each.name)), 60) for each in group.lineage()]
    path = " \u203a ".join(reversed(names if len(names) <= 4 else [*names[:3], "…"]))
    if previous is not None and group in previous.group.lineage():
        return f"{path}, continued"
    if group.is_agent or not group.description:  # An agent's description is its first message.
        return path
    return f"{path}: {shorten(entry.masker.mask(str(group.description)), 120)}"


def depth_of(entry: Entry) -> int:
    return min(entry.group.depth, _MAX_DEPTH)


def wording_of(entry: Entry, *, is_past: bool = False, with_stream: bool = True) -> Wording:
    """`with_stream` is whether to show the text of a reply that is still arriving."""
    if isinstance(entry, Message):
        return _message(entry, is_past, with_stream)
    if isinstance(entry, Call):
        return _call(entry, is_past)
    if isinstance(entry, Question):
        return _question(entry, is_past)
    assert isinstance(entry, Outcome)
    if entry.kind in ("error", "result"):
        return Wording("step", "", facts=_facts(entry, (entry.kind.capitalize(), entry.value)))
    if entry.kind == "waiting":
        return Wording("step", "Run", status=WAITING, tone="waiting")
    is_failure = entry.kind in ("failed", "lost")
    facts = _facts(entry, ("Error" if is_failure else "Reason", entry.value))
    tone = "error" if is_failure else "warning"
    return Wording("step", "Run", status=entry.kind, tone=tone, facts=facts)


def _open_status(doing: str, is_past: bool) -> dict[str, Any]:
    if is_past:
        return {"status": "no end recorded", "tone": "warning"}
    return {"status": doing, "tone": "waiting" if doing == "waiting" else "running"}


def _facts(entry: Entry, *pairs: tuple[str, Any]) -> tuple[Fact, ...]:
    filled = ((label, value) for label, value in pairs if value is not None and value != "")
    return tuple((label, entry.masker.mask(_text(value))) for label, value in filled)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _message(message: Message, is_past: bool, with_stream: bool) -> Wording:
    if message.role == "tool":
        return Wording("step", "Tool", facts=_facts(message, ("Result", message.text)))
    text, remark = message.text, ""
    if (stream := message.stream) is None:
        if cut := _CUT.search(text):
            text, remark = text[: cut.start()], f"… {cut[1]} more characters were not kept."
        text = message.masker.mask(text)
    elif with_stream or not message.is_open:
        text = stream.masked()
        if stream.size > TEXT_LIMIT:
            remark = f"… {count(stream.size - stream.settled, 'more character')}, not shown."
    is_model = message.role == "assistant"
    status = _open_status("replying", is_past) if message.is_open else {}
    if message.error is not None:
        status = {"status": "did not finish", "tone": "warning"}
    return Wording(
        "assistant" if is_model else "user",
        shorten(message.masker.mask_name(str(_speaker(message))), 60),
        markdown=text,
        remark=remark,
        facts=_facts(message, ("Cause", message.error)),
        **status,
    )


def _speaker(message: Message) -> str:
    if message.role == "assistant":
        return message.agent or "Model"
    caller = message.group.parent
    if message.role == "user" and message.group.is_agent and caller and caller.is_agent:
        return f"From {caller.name}"
    return _SPEAKERS.get(message.role, message.role)


def _call(call: Call, is_past: bool) -> Wording:
    end, arguments = call.end, call.arguments
    is_named = isinstance(arguments, Mapping)
    detail = call.masker.mask(signature("", arguments)[1:-1] if is_named else str(arguments or ""))
    pairs = [*_changes(call), *(_results(end) if end else ())]
    if len(detail) > _SIGNATURE_LIMIT:
        pairs[:0] = arguments.items() if is_named else [("Arguments", arguments)]
        detail = shorten(detail, _SIGNATURE_LIMIT // 3)
    if end is not None:
        status = _end_status(end)
    elif call.is_open:
        status = _open_status("waiting" if call.is_waiting else "running", is_past)
    else:
        status = {"status": "requested"}
    return Wording(
        "step",
        shorten(call.masker.mask_name(str(call.name)), 80),
        f"({detail})",
        remark=call.masker.mask(_decision(call.decision, end, call.review)),
        facts=tuple((_label(call, label), text) for label, text in _facts(call, *pairs)),
        **status,
    )


def _label(call: Call, label: object) -> str:
    """An argument's name is the model's text too."""
    return shorten(call.masker.mask(str(label)), 60)


def _end_status(end: ToolEnd) -> dict[str, Any]:
    if end.status == "error":
        return {"status": "failed", "tone": "error"}
    if end.status == "ok":
        return {"status": "done", "tone": "success"}
    return {"status": "not run", "tone": "" if end.outcome == "responded" else "warning"}


def _decision(
    decision: InterventionResolved | None,
    end: ToolEnd | None,
    review: InterventionResolved | None = None,
) -> str:
    """The prompt's answer, and what came of the call if that is something else."""
    texts = []
    if decision is not None:
        texts.append(decision_text(decision))
    if end is not None and end.outcome is not None:
        is_said = decision is not None and (end.outcome == decision.outcome or end.outcome in _YES)
        if not is_said:
            names_rule = end.outcome in ("blocked", "approved") and str(end.rule) not in str(
                end.reason
            )
            texts.append(decided(end.outcome, end.rule if names_rule else None, None, end.reason))
    return ". ".join([*texts, decision_text(review)] if review else texts)


def _changes(call: Call) -> Iterator[tuple[str, Any]]:
    before, after = call.edited_from, call.arguments
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for name in {**before, **after}:
            if name not in before:
                yield f"{name} was", "(not given)"
            elif before[name] != after.get(name, ...):
                yield f"{name} was", '""' if before[name] == "" else _text(before[name])


def _results(end: ToolEnd) -> Iterator[tuple[str, Any]]:
    yield "Response" if end.outcome == "responded" else "Result", end.output
    yield "Error", end.error


def _question(question: Question, is_past: bool) -> Wording:
    status, pairs = _open_status("waiting", is_past), [("Asked", question.text)]
    if (decision := question.decision) is not None:
        tone = "success" if decision.outcome in _YES else "warning"
        status = {"status": as_words(decision.outcome), "tone": tone}
        pairs += [("Answer", decision.response), ("Decision", _decision(decision, None))]
    title = "Budget" if question.is_budget else "Question"
    return Wording("step", title, facts=_facts(question, *pairs), **status)
