"""An answers file is refused with a `ConfigError`, or runs only calls that it has a yes for."""

import json

from hypothesis import event
from hypothesis import strategies as st

import agentnotify_nb as an

from ..support import ROOT
from .running import fuzz
from .strategies import dumps, file_contents, mutated

RECORDED = (ROOT / "tests" / "compat" / "v0_1" / "answers.jsonl").read_text("utf-8")
ANSWERS = [json.loads(line) for line in RECORDED.splitlines()]
KEYS = ("always", "superseded", "response", "reason", "edited_arguments", "cell")


@st.composite
def answers(draw):
    place = draw(st.integers(0, len(ANSWERS) - 1))
    changed = draw(mutated(st.just(ANSWERS[place]), KEYS))
    return [*ANSWERS[:place], changed, *ANSWERS[place + 1 :]]


def as_lines(records):
    return "".join(f"{dumps(record)}\n" for record in records)


def replayed(path):
    """What ran, of the recorded calls and of one that is not in the file."""
    ran, options = [], {"responder": an.replay(path), "on_deny": "return", "name": "tidy"}

    @an.guard(**options)
    def delete_file(path: str, force: bool = False):
        ran.append(path)

    @an.guard(**options)
    def refund(amount: int, note: str = ""):
        ran.append(amount)

    for name in ("old.csv", "keep.csv", "other.csv"):
        delete_file(name, force=name == "keep.csv")
    refund(500)
    return ran


def test_the_sample_is_replayed(tmp_path):
    (path := tmp_path / "answers.jsonl").write_text(as_lines(ANSWERS))
    assert replayed(path) == ["old.csv", 50]


@fuzz(60, content=file_contents(answers(), as_lines))
def test_a_changed_file_is_refused_or_runs_nothing_new(tmp_path, content):
    (path := tmp_path / "answers.jsonl").write_bytes(content)
    try:
        ran, refusal = replayed(path), None
    except an.ConfigError as error:
        event("refused")
        ran, refusal = [], str(error)
    assert set(ran) <= {"old.csv", 50}
    assert refusal is None or str(path) in refusal
