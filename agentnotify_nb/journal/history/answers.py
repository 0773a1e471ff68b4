"""The answers file: which of a journal's answers it gets, and reading it back."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from numbers import Real
from pathlib import Path

from ...core.errors import ConfigError, cause_of
from ...core.events import signature
from ...core.gate.ask import ALWAYS
from ...core.gate.new_grants import GRANTED
from ...core.prompts.messages import check_depth
from ...core.util import hashing
from ...core.util.text import shorten
from ..records import Record

SIZE_LIMIT = 50_000_000
YES = ("approved", "edited")
_OUTCOMES = (*YES, "denied", "answered", "responded", "stopped")
_KEPT = (
    *("timestamp", "agent", "name", "tool_name", "question", "arguments", "outcome"),
    *("edited_arguments", "response", "reason", "by", "digest", "always"),
)
_TYPES: dict[str, type] = {
    **dict.fromkeys(("timestamp", "agent", "name", "tool_name", "reason", "by"), str),
    **dict.fromkeys(("always", "superseded"), bool),
    **dict.fromkeys(("arguments", "edited_arguments"), dict),
    "version": Real,
}
_HINT = "Write it with: agentnotify history --answers > answers.jsonl"


def is_answer(record: Record) -> bool:
    """Whether somebody settled this prompt, as opposed to a timeout or the like."""
    return record["type"] == "intervention_resolved" and record["outcome"] in _OUTCOMES


def is_decision(answer: Record) -> bool:
    """Whether it is a yes or a no to one call. Stop is about a run, and a grant saw no call."""
    is_granted = answer["outcome"] == "approved" and answer.get("reason") == GRANTED
    return (
        bool(answer.get("tool_name")) and answer["outcome"] in (*YES, "denied") and not is_granted
    )


def latest_answers(answers: Sequence[Record]) -> list[Record]:
    """The lines of an answers file, from answers in the order in which they were given.

    A cell keeps its place and has the answers of its latest execution. Of its earlier ones, only a
    denial that nobody took back is kept, and is marked `superseded`.
    """
    places: dict[Hashable, int] = {}
    latest: dict[Hashable, int] = {}
    for place, answer in enumerate(answers):
        cell, execution = _execution_of(answer)
        places.setdefault(cell, place)
        latest[cell] = max(execution, latest.get(cell, 0))
    last_decisions = {_identity(each): each for each in answers if is_decision(each)}
    lines = []
    for answer in sorted(answers, key=lambda each: places[_execution_of(each)[0]]):
        cell, execution = _execution_of(answer)
        if execution == latest[cell]:
            lines.append(_line(answer))
        elif answer["outcome"] == "denied" and last_decisions.get(_identity(answer)) is answer:
            lines.append({**_line(answer), "superseded": True})
    return lines


def _execution_of(answer: Record) -> tuple[Hashable, int]:
    """The cell, and which execution of it. An answer from no cell is never superseded."""
    if not answer.get("cell"):
        return id(answer), 0
    number, execution = answer["cell"]
    return (answer["session_id"], number), execution


def _line(answer: Record) -> Record:
    return {
        "version": 1,
        **{key: answer[key] for key in _KEPT if answer.get(key) not in (None, "")},
    }


def _identity(answer: Record) -> Hashable:
    """Equal only for the same call, though not across processes, as each has its own salt."""
    return answer["digest"].rpartition("$")[0] if answer.get("digest") else id(answer)


def appearance(answer: Record, key: str = "arguments") -> Hashable:
    """Equal for calls that read the same, although their masked or cut parts may differ."""
    arguments = json.dumps(answer.get(key) or {}, sort_keys=True)
    is_result = answer.get("name") == "result"
    return str(answer.get("agent")), answer.get("tool_name"), arguments, is_result


def call_text(answer: Record) -> str:
    return shorten(signature(answer["tool_name"], answer.get("arguments") or {}), 200)


def conflicts(answers: Iterable[Record]) -> Iterator[str]:
    """A sentence for each call that got both a yes and a no."""
    by_call: dict[Hashable, list[Record]] = {}
    for answer in filter(is_decision, answers):
        if answer.get("name") != "result":  # The same call may well give another result.
            by_call.setdefault(appearance(answer), []).append(answer)
    for same in by_call.values():
        if len({answer["outcome"] in YES for answer in same}) > 1:
            yield conflict_text(same[-1])


def conflict_text(last: Record) -> str:
    if last.get("name") == "result":
        return f"{call_text(last)} gave a result that was last withheld. A replay withholds it."
    if last["outcome"] in YES:
        return f"{call_text(last)} was denied and later approved. A replay can run it."
    return f"{call_text(last)} was approved and later denied. A replay does not run it."


def read_answers(path: Path) -> list[Record]:
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_LIMIT + 1)
        if len(data) > SIZE_LIMIT:
            raise ConfigError(f"{path} is over 50 MB, the limit for answers. Is it the right file?")
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({cause_of(error)}). {_HINT}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8. {_HINT}") from None
    lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    return [_record(line, f"{path}, line {number}") for number, line in lines if line.strip()]


def _record(line: str, location: str) -> Record:
    try:
        record: Record = json.loads(line)
        is_valid = record["outcome"] in _OUTCOMES
        is_valid &= record.get("digest") is None or hashing.is_salted_hash(record["digest"])
        is_valid &= all(isinstance(record.get(key), kind | None) for key, kind in _TYPES.items())
        check_depth(record)
    except (ValueError, KeyError, TypeError, RecursionError):
        is_valid = False
    if not is_valid:
        raise ConfigError(f"{location}: this is not a recorded answer. {_HINT}")
    if record.get("version", 1) != 1:
        raise ConfigError(f"{location}: a newer release wrote this. Upgrade agentnotify-nb.")
    known = {key: value for key, value in record.items() if value is not None}
    return {"always": record.get("reason") == ALWAYS, **known}  # Old files lack `always`.
