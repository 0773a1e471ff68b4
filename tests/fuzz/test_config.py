"""A config file gives settings, or a `ConfigError` that names it."""

import json
import math
import socket

import pytest
from hypothesis import event
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.config import files, settings

from ..support import ROOT
from .running import fuzz
from .strategies import Nested, dumps, file_contents, mutated

EVERY_KEY = files.read(ROOT / "tests" / "compat" / "v0_1" / "config.json")
EVERY_KEY["agentnotify"].update(review="read_*", watchdog=True, long_cells="2m")
EVERY_KEY["agentnotify"].update(redact_except=["share_token"], project_grants=True)
SECTIONS = [
    {name: entry}
    for name, section in EVERY_KEY.items()
    for entry in (section if isinstance(section, list) else [section])
]
SECTIONS.remove({"agentnotify": EVERY_KEY["agentnotify"]})
OPTIONS = [{"agentnotify": {key: value}} for key, value in EVERY_KEY["agentnotify"].items()]
KEYS = (*EVERY_KEY, "ask", "hooks", "responder", "preview", "notification_formatter", "enabled")

configs = mutated(st.sampled_from(SECTIONS) | st.sampled_from(OPTIONS), KEYS)


def as_toml(config):
    if not isinstance(config, dict):
        return _toml(config)
    return "".join(f"{json.dumps(key)} = {_toml(value)}\n" for key, value in config.items())


def _toml(value):
    if isinstance(value, Nested):
        return value.text("=")
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if value is None:
        return "1979-05-27T07:32:00Z"  # TOML has no null, but it has dates.
    if value == 2**63:
        return "0x" + "f" * 5000  # Python reads this, but refuses to write it in decimal.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else dumps(value)


@pytest.fixture(autouse=True)
def connections(monkeypatch):
    """Reading a config contacts nobody, whichever host it names."""

    def refuse(*args, **kwargs):
        pytest.fail("Reading a config used the network.")

    monkeypatch.setenv("AGENTNOTIFY_WEBHOOK_SECRET", "made-up-0123456789")
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket, "gethostbyname", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def faults_of(path, content):
    """What is said of the file when it is named, and when it is found."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    faults = []
    for load in (lambda: settings.load(path), lambda: settings.load_found(path.parent.parent)):
        try:
            loaded = load()
            loaded.channels_line()
            loaded.rule_labels()
            faults += loaded.faults
        except an.ConfigError as error:
            faults.append(str(error))
    return faults


def check(path, content):
    faults = faults_of(path, content)
    event("refused" if faults else "loaded")
    for fault in faults:
        assert str(path) in fault
        assert "set_int_max_str_digits" not in fault


@fuzz(100, content=file_contents(configs))
def test_a_json_config_loads_or_is_refused(tmp_path, content):
    check(tmp_path / ".agent" / "config.json", content)


@fuzz(60, content=file_contents(configs, as_toml))
def test_a_toml_config_loads_or_is_refused(tmp_path, content):
    check(tmp_path / ".agent" / "config.toml", content)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("json", f'{{"agentnotify": {{"budget": {{"cost": {10**400}}}}}}}', "too large a number"),
        ("json", f'{{"ntfy": {{"topic": {"9" * 5000}}}}}', "a number that is too long"),
        ("toml", f"agentnotify.ask_timeout = 0x{'f' * 5000}", "too large a number"),
        ("toml", f"terminal = 0x{'f' * 5000}", "it takes an object"),
        ("toml", "a." * 200 + "a = 1", "nested too deeply"),
        ("toml", "a = {" + "'a' . " * 200 + "a = 1}", "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_huge_value_or_key_says_why(tmp_path, name, content, cause):
    named, found = faults_of(tmp_path / ".agent" / f"config.{name}", content.encode())
    assert cause in named
    assert cause in found


def test_a_long_value_and_a_long_rule_load(tmp_path):
    options = {"redact": "|".join(["made.up"] * 5000), "block": f"t(x=*{'a' * 30_000}*)"}
    content = json.dumps({"agentnotify": options}).encode()
    assert faults_of(tmp_path / ".agent" / "config.json", content) == []


def test_dots_in_texts_numbers_and_comments_are_no_key(tmp_path):
    dots = "a." * 200
    content = f"terminal = true # {dots}\nother = ['{dots}', \"{dots}\", {'1.5, ' * 200}]"
    assert faults_of(tmp_path / ".agent" / "config.toml", content.encode()) == []


@pytest.mark.parametrize("option", ["ask_timeout", "watchdog"])
def test_a_huge_number_in_code_is_refused_too(option):
    with pytest.raises(an.ConfigError, match=option):
        an.configure(**{option: 10**5000})
