"""A responder that replays recorded answers, each once, and only to an identical prompt."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError, cause_of
from ...core.gate.ask import ALWAYS
from ...core.prompts.prompt import Answer, Interrupt, Prompt, prompt_of
from ...core.util import hashing
from ..records import Record

SIZE_LIMIT = 50_000_000
_OUTCOMES = ("approved", "edited", "denied", "answered", "stopped")
_KEPT = (
    *("timestamp", "agent", "name", "tool_name", "question", "arguments", "outcome"),
    *("edited_arguments", "response", "reason", "by", "digest", "always"),
)
_HINT = "Write it with: agentnotify history --answers > answers.jsonl"


def answers_in(records: Iterable[Record]) -> list[Record]:
    """The answers that somebody gave, reduced to the fields that a replay needs."""
    return [
        {"version": 1, **{key: record[key] for key in _KEPT if record.get(key) not in (None, "")}}
        for record in records
        if record["type"] == "intervention_resolved" and record["outcome"] in _OUTCOMES
    ]


class Replay:
    def __init__(self, path: str | PathLike[str]) -> None:
        self._unused = [record for record in _read(Path(path).expanduser()) if "digest" in record]
        self._lock = threading.Lock()

    def __call__(self, interrupt: Interrupt) -> None:
        prompt = prompt_of(interrupt)
        with self._lock:
            same = (r for r in self._unused if r.get("tool_name") == prompt.tool_name)
            record = next((r for r in same if hashing.matches(r["digest"], prompt.content)), None)
            self._unused = [other for other in self._unused if other is not record]
        if record is not None and not record["always"]:
            with suppress(ValueError):  # The tool or the rules have changed since.
                _repeat(record, prompt)


def _repeat(record: Record, prompt: Prompt) -> None:
    """Apply a recorded answer, unless `digest` shows that its value was masked or truncated."""
    outcome, content = record["outcome"], None
    value: Any = None
    if outcome == "edited" and prompt.check_edit is not None:
        before, after = record.get("arguments", {}), record.get("edited_arguments", {})
        value = prompt.check_edit({k: v for k, v in after.items() if (k, v) not in before.items()})
        content = value.content if value else None
    elif outcome == "answered":
        for value in prompt.choices.values() if prompt.choices else [record.get("response", "")]:
            content = hashing.content_hash(value)
            if hashing.matches(record["digest"], content, of_answer=True):
                break
    if outcome in ("edited", "answered"):
        if not hashing.matches(record["digest"], content, of_answer=True):
            return
    elif outcome == "approved" and prompt.name == "question":
        return
    reason, by = str(record.get("reason", "")), record.get("by")
    # The file has no field for `is_granted`. In it, only an approval by a grant has a reason.
    is_granted = outcome == "approved" and bool(reason)
    prompt.settle(Answer(outcome, reason, value, is_granted=is_granted, by=by, via="replay"))


def _read(path: Path) -> list[Record]:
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
        arguments = (record.get(key) or {} for key in ("arguments", "edited_arguments"))
        is_valid &= all(isinstance(each, dict) for each in arguments)
    except (ValueError, KeyError, TypeError, RecursionError):
        is_valid = False
    if not is_valid:
        raise ConfigError(f"{location}: this is not a recorded answer. {_HINT}")
    if record.get("version", 1) != 1:
        raise ConfigError(f"{location}: a newer release wrote this. Upgrade agentnotify-nb.")
    known = {key: value for key, value in record.items() if value is not None}
    return {"always": record.get("reason") == ALWAYS, **known}  # Old files lack `always`.
