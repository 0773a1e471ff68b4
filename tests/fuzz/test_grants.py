"""A damaged grant file is reported and grants nothing, and the other grants are still listed."""

import json
import math

import msgspec
import pytest
from hypothesis import event
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.grants.listing import list_grants
from agentnotify_nb.inbox import files

from .running import fuzz
from .signed import put_signed
from .strategies import file_contents, mutated

GRANTS = ["shell(command runs git diff * and folder under src)", an.EXACT_CALL]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """A guarded function. Its responder denies, unless `shell.answers` has a yes to give."""
    monkeypatch.chdir(tmp_path)
    answers = []

    def responder(interrupt):
        interrupt.approve(**answers.pop()) if answers else interrupt.deny()

    @an.guard(name="coder", on_deny="return", otherwise="ask", responder=responder)
    def shell(command, folder="src"):
        return "ran"

    an.configure(project_grants=True)
    shell.answers = answers
    return shell


@pytest.fixture
def stored(shell, home):
    """The path of a project grant's file, and valid contents for it."""
    contents = []
    for grant in GRANTS:
        shell.answers.append({"grant": grant, "keep": "project"})
        shell("git diff")
        (path,) = (home / "grants").glob("*/*")
        contents.append(json.loads(path.read_bytes()))
        path.unlink()
    return path, contents


def listed_as_json():
    return json.loads(json.dumps(msgspec.to_builtins(list_grants()), allow_nan=False))


@fuzz(80, data=st.data())
def test_a_changed_project_grant_allows_no_other_program(shell, stored, data):
    path, contents = stored
    path.unlink(missing_ok=True)
    path.write_bytes(data.draw(file_contents(mutated(st.sampled_from(contents)))))
    event(f"listed: {len(listed_as_json())}")
    assert "Error" not in shell("git diff")
    assert shell("rm -r src") != "ran"


@pytest.fixture
def published(shell, home):
    """The path of the file that lists a session's grant, its key and its content."""
    shell.answers.append({"always": True})
    shell("git diff")
    (path,) = (home / "prompts").glob("*/grants/*")
    key = bytes.fromhex((path.parents[1] / "key").read_text())
    return path, key, files.get(path, key)


@fuzz(40, data=st.data())
def test_a_changed_session_grant_hides_no_other(published, data):
    path, key, content = published
    changed = data.draw(file_contents(mutated(st.just(content), ("id", "session_id"))))
    put_signed(path.with_name("g00000000.json"), key, changed)
    assert path.stem in [grant["id"] for grant in listed_as_json()]


@pytest.mark.parametrize("change", [{"made": "today"}, {"made": math.nan}, {"keep": "year"}])
def test_a_session_grant_that_cannot_be_read_is_reported(published, capsys, change):
    path, key, content = published
    files.put(path.with_name("g00000000.json"), key, {**content, **change})
    assert [grant.id for grant in list_grants()] == [path.stem]
    assert "g00000000.json cannot be read" in capsys.readouterr().err


def test_a_session_grant_with_a_new_key_is_listed(published):
    path, key, content = published
    files.put(path, key, {**content, "new": 1})
    assert [grant.id for grant in list_grants()] == [path.stem]
