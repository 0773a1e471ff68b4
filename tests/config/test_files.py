"""One config, however it is saved or typed."""

import json

import pytest

import agentnotify_nb as an
from agentnotify_nb.config.settings import load

WANTED = ["task_completed", "task_failed", "human_intervention"]
CLEAN = {
    "agentnotify": {"ask": ["delete_*"], "block": ["drop_table"], "ask_timeout": "30m"},
    "email": {
        "enabled": True,
        "smtp_host": "127.0.0.1",
        "smtp_port": 587,
        "smtp_user": "alerts@example.com",
        "smtp_password": "${AGENTNOTIFY_SMTP_PASSWORD}",
        "use_tls": True,
        "from_name": "Größe // not a comment, ]",
        "to_emails": ["ops@example.com"],
        "events": WANTED,
        "timeout": 30,
    },
    "slack": {
        "webhook_url": "http://127.0.0.1:9/services/made-up",
        "channel": "#agents",
        "retry_count": 3,
    },
}
TEXT = json.dumps(CLEAN, indent=2, ensure_ascii=False)
TOML = "\n".join(
    f"[{name}]\n" + "\n".join(f"{key} = {json.dumps(value)}" for key, value in section.items())
    for name, section in CLEAN.items()
)


def changed(section, **values):
    return json.dumps({**CLEAN, section: {**CLEAN[section], **values}})


def meaning(source):
    settings = load(source)
    backends = [
        {k: v for k, v in vars(backend).items() if k != "_http"} for _, backend in settings.backends
    ]
    return settings.rule_labels(), settings.options["ask_timeout"], backends


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_SMTP_PASSWORD", 'made-up "\\ ${pass}')


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-be"),
        ("// Ours\r" + TEXT.replace("\n", "\r")).encode(),
        ('/* "a" */\n' + TEXT.replace("587,", '587, // it\'s "the" port\n# or 465')).encode(),
        TEXT.replace("30\n", "30, // last\n").replace('"\n    ]', '",\n    ]').encode(),
        changed("email", smtp_port="587", use_tls="true", enabled="True", timeout="30s").encode(),
        changed(
            "email",
            smtp_port=587.0,
            use_tls=1,
            to_emails=" ops@example.com",
            smtp_host="127.0.0.1 ",
        ).encode(),
        changed("email", events=", ".join(WANTED), from_email=None, dashboard_url="").encode(),
        changed("agentnotify", ask="delete_*", block="drop_table").encode(),
        json.dumps(
            {**CLEAN, "slack": [CLEAN["slack"], {"enabled": "no", "webhook_url": "${UNSET}"}]}
        ).encode(),
        json.dumps(
            {**CLEAN, "black": {"line-length": 88}, "notify": True, "$schema": "x", "agent": {}}
        ).encode(),
    ],
)
def test_the_same_settings(data, tmp_path):
    (path := tmp_path / "config.json").write_bytes(data)
    assert meaning(path) == meaning(CLEAN)
    assert meaning(path)[2][0]["_server"].password == 'made-up "\\ ${pass}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_toml(encoding, tmp_path):
    (path := tmp_path / "config.toml").write_text(TOML, encoding=encoding, newline="\r\n")
    assert meaning(str(path)) == meaning(CLEAN)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            '{\n"agentnotify": {\n"journal": "C:\\Users\\x\\log.jsonl"}}',
            "line 3, .*doubled backslash",
        ),
        (
            '{"agentnotify": {"journal": "C:\\temp\\new"}}',
            "journal holds a control.*doubled backslash",
        ),
        ("{\n'slack': {}}", "line 2.*straight double quotes"),
        ('{"slack": {"channel": \u201cmade-up\u201d}}', "straight double quotes"),
        ('{"slack": {"enabled": False}}', "true, false or null"),
        ('{"slack": {"channel": "made-up"\n"username": "b"}}', "line 2.*missing comma"),
        ("[]", "one object"),
        ("[" * 200_000, "nested too deeply"),
        ('{"agentnotify": {"block": "a", "block": "b"}}', "'block' stands twice"),
        ('{"agentnotify": {"block": "a"}, "agentnotify": {}}', "'agentnotify' stands twice"),
        ('{"agentnotify": {"aks": "a"}}', "agentnotify: there is no key 'aks'. Did you mean 'ask'"),
        ('{"agentnotify": {"ask": "delete_*, send_*"}}', "several as a list"),
        ('{"agentnotify": {"slack": {}}}', "top level"),
        ('{"agent_notify": {"ask": "a"}}', "Did you mean 'agentnotify'"),
        ('{"block": ["drop_table"]}', "rules go inside a section"),
        ('{"slak": {"webhook_url": "made-up"}}', "Did you mean 'slack'"),
        ('{"Email": {}}', "Did you mean 'email'"),
        ('{"slack": "http://127.0.0.1:9/made-up"}', "takes an object"),
        ('{"webhook": {}}', "webhook: it needs url"),
        (
            changed("email", smtp_prot=25),
            "email: there is no key 'smtp_prot'. Did you mean 'smtp_port'",
        ),
        (changed("email", use_tls="maybe"), "use_tls takes true or false"),
        (changed("email", timeout="1,5"), "not a duration"),
        (
            changed("email", smtp_password="${NOT_SET_ANYWHERE}"),
            "variable NOT_SET_ANYWHERE, which is not set",
        ),
        (changed("email", smtp_password="${made-up"), "a variable is written"),
        (TEXT + " " * 1_000_000, "over 1 MB"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_wrong_or_ambiguous_names_the_file_the_cause_and_no_secret(text, words, tmp_path):
    (path := tmp_path / "config.json").write_text(text)
    with pytest.raises(an.ConfigError, match=words) as caught:
        an.configure(path)
    assert str(caught.value).startswith(str(path))
    assert "made-up" not in str(caught.value)


def test_other_faults_of_a_file(tmp_path):
    (latin := tmp_path / "latin.json").write_bytes(TEXT.encode("cp1252"))
    (toml := tmp_path / "config.toml").write_text('[agentnotify]\njournal = "C:\\Users\\x"')
    for source, words in {
        latin: r"line \d+: this is not UTF-8",
        toml: "line 2.*doubled backslash",
        tmp_path / "absent.json": "cannot be read",
        tmp_path: "cannot be read",
        '{"slack": {}}': "not JSON text",
        7: "a path or a dict",
    }.items():
        with pytest.raises(an.ConfigError, match=words):
            an.configure(source)
