import os
from pathlib import Path

import pytest

from agentnotify_nb.core.previews.diffs import files
from agentnotify_nb.core.tools.base import Tool

from ...support.views import (
    TOKEN,
    Shown,
    all_text,
    changed_words,
    entries_of,
    side,
    text_of,
    view_of,
)

OLD = "Sold 1074 units\n"
NEW = "Sold 1047 units\n"


@pytest.fixture(autouse=True)
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "report.md").write_text(OLD)
    return path


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", {"path": "report.md", "content": NEW}),
        ("write_file", {"path": "report.md", "content": NEW, "encoding": "UTF-8"}),
        ("Write", {"file_path": Path("report.md"), "content": NEW}),
        ("save", {"filename": "report.md", "text": NEW, "mode": "w", "append": False}),
        ("editor", {"command": "create", "path": "report.md", "file_text": NEW, "old_str": None}),
    ],
)
def test_new_content_is_compared_with_the_file(tool, arguments):
    entry = entries_of(tool, **arguments)[-1]
    assert [arguments[name] for name in entry["names"]] == [NEW]
    assert entry["view"]["title"] == "If this replaces report.md"
    assert entry["view"]["is_numbered"]
    assert changed_words(entry["view"], "-") == ["1074"]


def test_a_new_file_is_said_to_be_new(tmp_path):
    view = view_of("write_file", path="new.md", content=NEW)
    assert view["title"] == "If this creates new.md"
    assert view["notes"] == [f"This would be a new file: there is none at {tmp_path / 'new.md'}."]
    assert side(view, "+") == ["Sold 1047 units"]


def test_the_same_content_is_said_to_be_the_same():
    view = view_of("write_file", path="report.md", content=OLD)
    assert view["notes"] == ["Nothing changes: the old and the new text are the same."]


def test_emptying_a_file_shows_what_is_lost():
    assert side(view_of("write_file", path="report.md", content=""), "-") == ["Sold 1074 units"]


def test_an_edited_path_is_compared_with_its_own_file():
    call = Shown("write_file", {"path": "new.md", "content": NEW})
    call.whole()
    (entry,) = call.whole({"path": "report.md"})["arguments"]
    assert entry["view"]["title"] == "If this replaces report.md"


@pytest.mark.parametrize(
    ("tool", "more"),
    [
        ("append_file", {}),
        ("upload", {}),
        ("write_file", {"mode": "a"}),
        ("write_file", {"flags": "a"}),
        ("write_file", {"if_exists": "append"}),
        ("write_file", {"encoding": "base64"}),
        ("write_file", {"append": True}),
        ("write_file", {"insert_line": 0}),
        ("write_file", {"cwd": "elsewhere"}),
        ("write_file", {"repo": "site"}),
    ],
)
def test_a_call_that_may_not_replace_this_file_has_no_diff(tool, more):
    assert entries_of(tool, path="report.md", content=NEW, **more) == []


@pytest.mark.parametrize("path", ["$REPORTS/report.md", "store://reports/report.md", " "])
def test_nor_has_a_path_that_a_tool_may_read_in_its_own_way(path, tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTS", str(tmp_path))
    assert entries_of("write_file", path=path, content=NEW) == []


@pytest.mark.parametrize("setting", [{"is_remote": True}, {"description": "Appends a note."}])
def test_nor_has_a_tool_that_is_remote_or_says_that_it_appends(setting):
    vars(tool := Tool("write_file")).update(setting)
    assert entries_of(tool, path="report.md", content=NEW) == []


def test_nor_has_a_method_of_an_object_with_its_own_folder(report):
    class Sandbox:
        root = "elsewhere"

    call = Shown("write_file", {"path": str(report), "content": NEW}, receiver=Sandbox())
    assert call.whole()["arguments"] == []


def test_a_front_end_that_may_not_read_files_gets_no_cached_diff():
    call = Shown("write_file", {"path": "report.md", "content": NEW})
    assert "1074" in all_text(call.whole())
    assert call.whole(may_read_files=False)["arguments"] == []


def test_content_that_is_not_compared_is_highlighted_by_the_files_name():
    call = Shown("write_file", {"path": "a.py", "content": "x = 1"})
    (entry,) = call.whole(may_read_files=False)["arguments"]
    assert entry["view"]["language"] == "python"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "that is not a regular file"),
        (Path.mkdir, "that is a folder"),
        (
            lambda path: path.write_bytes(b"a" * 2_000_001),
            "that file exists and is larger than 2 MB",
        ),
        (lambda path: path.write_bytes(b"\xff\xfe"), "that file exists and is not UTF-8 text"),
        (lambda path: path.write_bytes(b"a\0b"), "that file exists and is not UTF-8 text"),
    ],
)
def test_only_a_regular_text_file_of_modest_size_is_read(make, cause, tmp_path):
    make(tmp_path / "thing")
    view = view_of("write_file", path="thing", content=NEW)
    assert view["notes"] == [f"It is not compared with thing, as {cause}."]
    assert text_of(view) == NEW


@pytest.mark.parametrize("name", [".env", ".env.local", ".ssh/config", "a.pem", "credentials.json"])
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_file_of_credentials_is_not_shown(name, is_linked, tmp_path):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text("private words")
    (tmp_path / "notes.txt").symlink_to(path)
    view = view_of("write_file", path="notes.txt" if is_linked else name, content=NEW)
    assert view["kind"] == "code"
    assert view["notes"][-1].endswith("that file exists and may hold credentials.")


def test_a_link_is_named(report, tmp_path):
    (tmp_path / "link").symlink_to(report)
    view = view_of("write_file", path="link", content=NEW)
    assert view["notes"] == [f"The path leads through a link, to {report}."]


def test_secrets_in_the_file_and_in_its_name_are_masked(tmp_path):
    (tmp_path / TOKEN).write_text(f"key = {TOKEN}\n")
    view = view_of("write_file", path=TOKEN + ".md", content=NEW)
    assert "ghp_" not in all_text(view)
    (tmp_path / TOKEN).rename(tmp_path / f"{TOKEN}.md")
    view = view_of("write_file", path=TOKEN + ".md", content=NEW)
    assert side(view, "-") == ["key = [redacted]"]
    assert "ghp_" not in all_text(view)


def test_a_file_that_is_slow_to_read_comes_in_a_later_reply(release, monkeypatch):
    read = files._text_of
    monkeypatch.setattr(files, "_text_of", lambda *paths: release.wait() and read(*paths))
    call = Shown("write_file", {"path": "report.md", "content": NEW, "command": "create"})
    reply = call.ask()
    assert reply["isPending"]
    assert [entry["names"] for entry in reply["arguments"]] == [["command"]]
    release.set()
    assert "1074" in all_text(call.whole())
