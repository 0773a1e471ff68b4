"""Which config is in force, and that none can drop a rule by accident."""

import json
import os

import pytest

import agentnotify_nb as an
from agentnotify_nb.config.settings import load

from ..support.receivers import Receiver

BLOCKS = {"agentnotify": {"block": "drop"}}


def drop():
    return "ran"


def runs():
    return an.guard(drop, ask=False, on_deny="return")() == "ran"


def hook(receiver):
    return {"webhook": {"url": receiver.url, "events": "notice"}}


def test_a_file_in_a_parent_is_found_past_another_tools_and_announced(found, receiver, capsys):
    path = found({**BLOCKS, **hook(receiver), "log": {"enabled": False}})
    found({"model": "big"}, folder="a")
    an.emit("hello")
    assert (runs(), an.flush(), receiver.notices()) == (False, True, ["hello"])
    where = f"webhook (127.0.0.1:{receiver.server_port})"
    assert (
        capsys.readouterr().err
        == f'agentnotify: {path}: events go to {where}; rules: block="drop".\n'
    )


def test_the_variable_names_a_file_in_place_of_the_found_one(
    found, tmp_path, monkeypatch, receiver
):
    found(BLOCKS)
    (named := tmp_path / "mine.toml").write_text('[webhook]\nurl = "${MY_HOOK}"')
    monkeypatch.setenv("AGENTNOTIFY_CONFIG", str(named))
    monkeypatch.setenv("MY_HOOK", receiver.url)
    assert (runs(), an.flush()) == (True, True)
    assert "tool_ended" in receiver.types()


def test_a_found_file_reads_only_our_variables_and_a_broken_channel_spares_the_rest(
    found, receiver, monkeypatch, capsys
):
    monkeypatch.setenv("CLOUD_KEY", "made-up-123")
    monkeypatch.setenv("AGENTNOTIFY_HOOK", receiver.url)
    greedy = {"url": receiver.url, "headers": {"X-Key": "${CLOUD_KEY}"}}
    found(
        {
            **BLOCKS,
            "webhook": [greedy, {"url": "${AGENTNOTIFY_HOOK}"}],
            "slack": {"webhok_url": "x"},
        }
    )
    an.emit("hello")
    assert (runs(), an.flush(), receiver.notices()) == (False, True, ["hello"])
    assert not any("x-key" in request.headers for request in receiver.tried)
    _, variable, key = capsys.readouterr().err.splitlines()
    assert "webhook 1: headers reads ${CLOUD_KEY}" in variable
    assert "Did you mean 'webhook_url'" in key


def test_another_users_file_is_ignored_aloud(found, monkeypatch, capsys):
    path = found(BLOCKS)
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    assert runs()
    assert "another user owns it" in capsys.readouterr().err


@pytest.mark.parametrize(
    "broken", ['{"agentnotify": {"block": "drop"', {"agentnotify": {"blok": "drop"}}]
)
def test_broken_rules_let_no_gate_start_until_they_are_mended(found, broken, receiver, capsys):
    found(broken)
    an.configure(hook(receiver))
    with an.task("Only notifies"):
        an.emit("hello")
    assert capsys.readouterr().err.count("watch and guard refuse") == 1
    for start in (runs, lambda: an.watch(object())):
        with pytest.raises(an.ConfigError, match=r"config\.json"):
            start()
    found(BLOCKS)
    an.emit("again")
    assert (runs(), an.flush(), receiver.notices()) == (False, True, ["hello", "again"])


def test_two_files_in_one_folder_are_ambiguous(found):
    found(BLOCKS)
    found("[agentnotify]", "config.toml")
    with pytest.raises(an.ConfigError, match="Keep one"):
        runs()


def test_a_source_replaces_the_last_ones_channels_but_adding_one_drops_no_rule(found, receiver):
    with Receiver() as first:
        found({**BLOCKS, **hook(first)})
        an.emit("one")
        an.configure(hook(receiver))
        an.configure(notifications=True)
        an.emit("two")
        assert (runs(), an.flush()) == (False, True)
        assert (first.notices(), receiver.notices()) == (["one"], ["two"])
    an.configure({"agentnotify": {"ask_timeout": 5}})
    assert runs()


def test_a_source_leaves_alone_the_options_that_it_does_not_name(session):
    an.configure(block="drop")
    an.configure({"agentnotify": {"ask": "send"}}, ask_timeout=9)
    an.configure({})
    assert (runs(), session.scope.options.ask, session.scope.options.ask_timeout) == (
        False,
        None,
        9,
    )


def test_the_same_file_read_again_is_all_that_counts(tmp_path):
    (path := tmp_path / "mine.json").write_text('{"agentnotify": {"block": "true"}}')
    an.configure(path)
    assert not runs()
    path.write_text("{}")
    an.configure(path)
    assert runs()


def test_a_configure_that_fails_changes_nothing(receiver, tmp_path, session):
    an.configure({**BLOCKS, **hook(receiver)})
    with pytest.raises(an.ConfigError):
        an.configure({"agentnotify": {}}, journal=tmp_path / "other", otherwise="maybe")
    an.emit("hello")
    assert (runs(), an.flush(), receiver.notices()) == (False, True, ["hello"])
    assert session.dispatcher.outbox.journal.folder is None


def test_the_journal_and_more_secrets_can_be_set_in_the_file(found, home, seen):
    path = found({"agentnotify": {"journal": "state", "redact": "badge"}})
    an.configure(path)
    an.guard(lambda badge: None, ask=False)("B-1234")
    assert seen.one(an.ToolStart).arguments == {"badge": "[redacted]"}
    assert len(list((path.parent / "state" / "journal").iterdir())) == 1
    assert not (home / "journal").exists()


def test_terminal_and_log_are_sections_too(capsys):
    from loguru import logger

    logged = []
    handler = logger.add(lambda message: logged.append(message.record["level"].name))
    an.configure(
        {"terminal": {"events": "task_completed"}, "log": {"level": "debug", "events": "notice"}}
    )
    with an.task("Tidy"):
        an.emit("hello")
    assert an.flush()
    logger.remove(handler)
    assert "✅ Finished: Tidy" in capsys.readouterr().err.splitlines()
    assert logged == ["DEBUG"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    def write(folder, **sections):
        (place := tmp_path / folder / ".agent").mkdir(parents=True)
        (place / "config.json").write_text(json.dumps(sections))
        monkeypatch.chdir(place.parent)

    monkeypatch.delenv("AGENTNOTIFY_CONFIG", raising=False)
    return write


def is_blocked():
    return "policy blocked" in str(an.guard(abs, ask=False, on_deny="return")(1))


def test_rules_outlive_a_nearer_file_without_any_and_a_reread_from_elsewhere(
    project, session, monkeypatch, tmp_path, capsys
):
    project("a", agentnotify={"block": "abs"})
    project("a/b", log={"enabled": False}, slack={})
    assert is_blocked()
    monkeypatch.chdir(tmp_path)
    session.reread_config()
    assert is_blocked()
    an.configure({"agentnotify": {"unattended": "wait"}})
    assert 'no longer hold: block="abs"' in capsys.readouterr().err


@pytest.mark.parametrize("sections", [{"ask": True}, {"Block": "abs"}])
def test_a_rule_at_the_top_level_is_refused_however_it_is_written(project, sections):
    project("a", **sections)
    an.emit("This still works.")
    with pytest.raises(an.ConfigError, match="rules go inside a section"):
        is_blocked()


def test_a_found_file_may_not_set_redact_except_but_a_named_one_may(found, seen):
    path = found({"agentnotify": {"redact_except": ["password"]}})
    with pytest.raises(an.ConfigError, match=r"config\.json.*found may not set redact_except"):
        load()
    an.configure(path)
    an.emit("password=made-up-1")
    assert seen.messages() == ["password=made-up-1"]


@pytest.mark.parametrize("name", ["config.json", "config.toml"])
@pytest.mark.parametrize("data", [b"", b" \r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\xef\xbb\xbf\n"])
def test_an_empty_file_is_named(name, data, found, capsys):
    (path := found("", name)).write_bytes(data)
    an.guard(lambda: None, ask=False)()
    assert capsys.readouterr().err.count(f"{path} is empty") == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [("config.toml", "# later"), ("config.json", "// later"), ("config.json", "{}")],
)
def test_a_file_that_was_left_without_settings_on_purpose_is_not(name, text, found, capsys):
    found(text, name)
    an.guard(lambda: None, ask=False)()
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("section", "is_watched", "limit"),
    [
        ({"watchdog": True, "long_cells": "2m"}, True, 120),
        ({"watchdog": "true", "long_cells": 90}, True, 90),
        ({"watchdog": "false", "long_cells": "false"}, False, None),
    ],
)
def test_a_file_sets_the_watchdog_and_long_cells(found, session, section, is_watched, limit):
    an.configure(found({"agentnotify": section}))
    assert session.dispatcher.outbox.wants_watchdog is is_watched
    assert session.long_cells.limit == limit
    an.configure({})
    assert not session.dispatcher.outbox.wants_watchdog
    assert session.long_cells.limit is None


@pytest.mark.parametrize(
    "bad", [{"watchdog": "soon"}, {"long_cells": True}, {"long_cells": 0}, {"long_cells": "long"}]
)
def test_a_bad_watchdog_or_long_cells_changes_nothing(session, bad):
    with pytest.raises(an.ConfigError, match=next(iter(bad))):
        an.configure(ask="delete_*", **bad)
    assert session.scope.options.ask is None
