"""The installed `agentnotify` command."""

import json

import pytest

import agentnotify_nb as an
from agentnotify_nb.cli import main

from ..support.receivers import Receiver
from ..support.recording import agentnotify, run_script


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.delenv("AGENTNOTIFY_CONFIG")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".agent").mkdir()
    return lambda **sections: (tmp_path / ".agent" / "config.json").write_text(json.dumps(sections))


def test_it_sends_a_real_message_to_each_channel_or_to_one(config, receiver, slack, mailbox, home):
    box = mailbox("starttls")
    config(
        webhook={"url": receiver.url, "events": "task_failed"},
        slack={"webhook_url": slack.url},
        email=box.settings(),
    )
    done = agentnotify("test")
    assert (done.returncode, [line.split()[0] for line in done.stdout.splitlines()]) == (
        0,
        ["ok"] * 3,
    )
    assert agentnotify("test", "email").returncode == 0
    assert (len(receiver.accepted), len(slack.accepted), len(box.mail())) == (1, 1, 2)
    assert not home.exists()


def test_each_failure_has_its_cause_and_mend_and_no_secret(
    config, slack, mailbox, certificate, monkeypatch
):
    monkeypatch.setenv("LOG_LEVEL", "DEBUG")
    tls, forged = mailbox("starttls"), mailbox("starttls", certificate(trusted=False))
    with Receiver(is_up=False) as down, Receiver() as mute, Receiver() as picky:
        mute.open.clear()
        replies = {"a": (404, {}, ""), "b": (429, {}, ""), "c": (404, {}, "channel_not_found")}
        picky.reply = lambda request: replies[request.path[-1]]
        cases = {
            "connection refused. Check the URL": ("webhook", {"url": down.url}),
            "timeout: no reply came. Check": ("webhook", {"url": mute.url, "timeout": 0.2}),
            "not found (HTTP 404). Check": ("webhook", {"url": f"{picky.url}a"}),
            "rate limited (HTTP 429). Send": ("webhook", {"url": f"{picky.url}b"}),
            "need http://": (
                "webhook",
                {"url": picky.url.replace("http:", "https:"), "timeout": 2},
            ),
            "invalid webhook (no_service": ("slack", {"webhook_url": f"{slack.url}x"}),
            "channel not found": ("slack", {"webhook_url": f"{picky.url}c"}),
            "login failed (535": ("email", {**tls.settings(), "smtp_password": "made-up-wrong"}),
            "TLS mismatch": ("email", tls.settings("implicit")),
            "bad certificate": ("email", forged.settings()),
            "it needs topic": ("ntfy", {}),
        }
        sections = {}
        for kind, section in cases.values():
            sections.setdefault(kind, []).append(section)
        config(**sections)
        done = agentnotify("test")
    lines = done.stdout.splitlines()
    assert done.returncode == 1
    for words, line in zip(cases, [*lines[1:], lines[0]], strict=True):
        assert line.startswith("FAILED")
        assert words in line
    assert done.stderr.count("attempt 1") == 10
    assert "made-up" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["test"], "No channel is on. Write .agent/config.json"),
        (["test", "slak"], "Did you mean 'slack'"),
        (["test", "--config", "absent.json"], "cannot be read"),
        (["histroy"], "Did you mean 'history'"),
        (["history", "--since", "then"], "is not a time"),
        (["history", "-o", "out.xlsx"], "takes a .jsonl or .csv"),
        (["history", "-o", "absent/out.csv"], "cannot be written"),
        (["watch", "agent"], "no command 'watch'"),
    ],
)
def test_a_mistake_is_one_line(config, words, said, capsys):
    assert main(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line


def test_history_shows_and_exports_what_another_process_did(config, tmp_path):
    with an.task("Tidy"):
        an.guard(print, ask=False)("é")
    header, row = agentnotify(
        "history", "--task", "tidy", "--type", "task_completed"
    ).stdout.splitlines()
    assert (header.split(), row.split()[2:]) == (
        ["time", "agent", "type", "message"],
        ["task_completed", "✅", "Finished:", "Tidy"],
    )
    exported = agentnotify("history", "--tool", "print", "--since", "1h", "--jsonl").stdout
    assert list(map(json.loads, exported.splitlines())) == an.history(tool="print")
    assert agentnotify("history", "-o", "all.csv").stdout == "Wrote 5 records to all.csv.\n"
    assert (tmp_path / "all.csv").read_text("utf-8-sig") == agentnotify("history", "--csv").stdout


def test_doctor(config, home, capsys):
    with Receiver(is_up=False) as down:
        config(webhook={"url": down.url, "events": "notice"})
        run_script("import os, agentnotify_nb as an; an.emit('hi'); os._exit(0)")
        assert main(["doctor"]) == 0
    said = capsys.readouterr().out
    for words in (
        "ok      kernel: Python",
        "ok      widgets: anywidget",
        "events go to webhook",
        "left 1 event unsent",
    ):
        assert words in said
    assert "made-up" not in said
    config(agentnotify={"journal": "config.json"}, slack={})
    assert main(["doctor"]) == 1
    failed = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAILED")]
    assert ["needs webhook_url" in failed[0], "cannot be written" in failed[1]] == [True, True]


def test_doctor_says_what_the_watchdog_would_do(config, receiver, command):
    assert "ok      watchdog: off" in command("doctor").out
    config(agentnotify={"watchdog": True})
    assert "note    watchdog: on, but there is no channel" in command("doctor").out
    config(agentnotify={"watchdog": True}, webhook={"url": receiver.url})
    assert "ok      watchdog: on" in command("doctor").out


def test_the_magics_go_by_what_the_code_has_set(receiver, magic):
    an.configure({"webhook": {"url": receiver.url}}, watchdog=True, long_cells="2m")
    assert "ok      watchdog: on" in magic("doctor")
    assert "The watchdog is on" in magic("status")
    assert "is reported as a task" in magic("status")
