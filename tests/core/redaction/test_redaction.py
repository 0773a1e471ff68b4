import json
import math
import re
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

import agentnotify_nb as an
from agentnotify_nb.core.events import fields_of
from agentnotify_nb.core.redaction.copies import is_plain_notice, redact
from agentnotify_nb.core.redaction.review import review
from agentnotify_nb.core.redaction.secrets import Masker

from ...support.recording import Person

M = "[redacted]"


def copy(value):
    return redact(an.ToolEnd(tool_name="t", output=value), Masker()).output


@pytest.mark.parametrize(
    "key",
    [
        *("password", "db_password", "PASSWORD2", "passphrase", "secret", "client_secret"),
        *("token", "accessToken", "api_key", "X-API-Key", "apikey", "AWS_SECRET_ACCESS_KEY"),
        *("Authorization", "Set-Cookie", "cookies", "credentials", "private_key", "auth"),
    ],
)
def test_a_value_under_a_secret_key_is_masked(key):
    assert copy({key: "hunter2", "in": [{key: ["made-up-1!"]}]}) == {key: M, "in": [{key: [M]}]}


@pytest.mark.parametrize("key", ["password", "client_secret", "accessToken", "api_key", "DB_PASS"])
@pytest.mark.parametrize("value", ["abc", "sunflower", 1234])
def test_under_a_key_that_can_mean_nothing_else_so_is_a_word_or_a_number(key, value):
    assert copy({key: value}) == {key: M}


@pytest.mark.parametrize(
    "key",
    ["max_tokens", "tokens", "token_count", "tokenizer", "secret_name", "key", "author", "path"],
)
def test_other_keys_are_left_alone(key):
    assert copy({key: 50}) == {key: 50}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("psql postgres://me:p@ss@db/x; ls", f"psql postgres://me:{M}@db/x; ls"),
        ("curl -H 'Authorization: Bearer abc123' x", f"curl -H 'Authorization: Bearer {M}' x"),
        ("PGPASSWORD=hunter2 dropdb prod", f"PGPASSWORD={M} dropdb prod"),
        ("login --password hunter2 && rm x", f"login --password {M} && rm x"),
        ("GET /?api_key=abc123&drop=all", f"GET /?api_key={M}&drop=all"),
        ('{"password": "two words", "a": 1}', f'{{"password": "{M}", "a": 1}}'),
        ("connect(password='hunter2')", f"connect(password='{M}')"),
        ("key sk-" + "a1" * 20 + " end", f"key {M} end"),
        ("id AKIA" + "A1" * 8, f"id {M}"),
        ("ghp_" + "a" * 36 + ";reboot", f"{M};reboot"),
        ("xoxb-" + "1" * 12, M),
        (f"eyJ{'a' * 10}.eyJ{'b' * 10}.{'c' * 10}", M),
        (
            f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}\nBB==\n-----END PRIVATE KEY-----",
            f"-----BEGIN PRIVATE KEY-----\n{M}\n-----END PRIVATE KEY-----",
        ),
        ("token=abcd;rm -rf /", f"token={M};rm -rf /"),
    ],
)
def test_a_mask_covers_the_secret_alone(text, masked):
    assert copy(text) == review({"a": text}, Masker()).arguments["a"] == masked


@pytest.mark.parametrize(
    "text",
    [
        "password=$(rm -rf /)",
        "token=`reboot`",
        'echo "password=" ; rm -rf / ; echo "',
        '{"password": "$(reboot)"}',
        "http://a:b;reboot;@c",
        "if not token:\n    os.remove(path)",
        "f(token=token, password=args.password, secret=load(), max_tokens=5000)",
        "-----BEGIN PRIVATE KEY-----\nrm -rf /\n-----END PRIVATE KEY-----",
        "http://localhost:8888/lab",
    ],
)
def test_no_command_can_hide_behind_a_mask(text):
    assert review({"a": text}, Masker()).arguments["a"] == text


def test_a_command_is_not_hidden_by_also_being_passed_as_a_password():
    shown = review(
        {"command": "rm -rf /", "host": "web42x7", "password": ["rm -rf /", "web42x7"]}, Masker()
    )
    assert shown.arguments == {"command": "rm -rf /", "host": "web42x7", "password": [M, M]}


def test_a_masked_argument_is_scrubbed_from_the_rest_of_the_session(seen):
    @an.guard(responder=(person := Person()))
    def fetch(headers, max_tokens):
        assert headers == {"Authorization": "Bearer made-up-123"}
        raise OSError("server said: made-up-123 is wrong")

    with pytest.raises(OSError, match="made-up-123"), an.task("t"):
        fetch({"Authorization": "Bearer made-up-123"}, max_tokens=50)
    assert person.asked[0].arguments == {"headers": {"Authorization": M}, "max_tokens": 50}
    assert "made-up-123" not in f"{seen.of()} {seen.messages()} {person.asked}"
    assert seen.one(an.AgentEnd).error == f"OSError: server said: {M} is wrong"
    an.emit("made-up-123")
    assert seen.messages()[-1] == M


def test_a_secret_across_the_cut_leaves_no_piece():
    text = copy("x " * 1995 + "sk-" + "a1" * 20 + " more")
    assert "sk-" not in text
    assert text.endswith("more characters)")


def test_configure_adds_keys_and_patterns(seen):
    with an.task("t"):
        an.configure(redact=["ssn", r"ACME-\d+", re.compile("zebra")])
        an.guard(lambda user_ssn, note: None, ask=False)("123", "ssn ACME-42 zebra")
    assert seen.one(an.ToolEnd).arguments == {"user_ssn": M, "note": f"ssn {M} {M}"}
    with pytest.raises(an.ConfigError, match="bad regular expression"):
        an.configure(redact="(")


def test_the_copy_walks_what_it_knows_and_never_calls_a_foreign_repr():
    class Foreign:
        def __repr__(self):
            raise AssertionError

        __str__ = __repr__

    @dataclass
    class Login:
        user: str
        password: str

    class Job(pydantic.BaseModel):
        when: date
        key: pydantic.SecretStr

    values = [Foreign(), Login("me", "pw"), Job(when=date(2026, 1, 2), key="k"), Path("a"), b"abc"]
    values += [np.zeros((3, 4)), np.int64(3), float("inf"), ("Cookie", "a=b"), "\ud800"]
    assert copy(values) == [
        *("<Foreign>", {"user": "me", "password": M}, {"when": "2026-01-02", "key": M}),
        *("a", "<3 bytes>", "<ndarray of shape (3, 4)>", 3, "inf", ["Cookie", M], "\\ud800"),
    ]


@pytest.mark.parametrize(
    "value",
    ["x" * 5_000_000, list(range(10**6)), [["y" * 9000] * 999] * 999, dict.fromkeys(range(10**5))],
    ids=["text", "list", "nested", "dict"],
)
def test_the_copy_is_bounded_and_says_where_it_cut(value):
    text = json.dumps(copy(value))
    assert len(text) < 150_000
    assert "more" in text


anything = st.recursive(
    st.none() | st.integers() | st.floats() | st.binary() | st.text(st.characters(codec=None)),
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers() | st.text(), inner)
    ),
    max_leaves=15,
)


@pytest.mark.parametrize("known", ["", "hunter22"])
def test_the_quick_look_gives_what_the_close_one_would(known):
    def copied(event, look):
        masker = Masker()
        masker.learn(known)
        masker.finds_nothing = partial(look, masker)
        return redact(event, masker)

    words = [
        "a",
        "Cookie",
        "--pwd",
        "pwd",
        "auth",
        "hunter22",
        "sk-" + "x" * 20,
        "\ud800",
        "b" * 5000,
    ]
    for one, two in product(words, [*words, 1, None, math.nan, 10**2000]):
        values = [
            two,
            {one: two},
            {two: one},
            (one, two),
            [{one: [two]}],
            {"name": one, "value": two},
        ]
        made = [an.ToolEnd(tool_name=one, arguments={"a": value}) for value in values]
        flat = [each for each in values if isinstance(each, dict)]
        made += [an.ToolStart(tool_name="t", agent=one, arguments=each) for each in flat]
        made += [an.ToolEnd(tool_name="t", **{name: two}) for name in ("output", "error", "rule")]
        made += [an.Notice(text=one, agent=two), an.GenerationStart(model=one, messages=[two])]
        for event in made:
            assert copied(event, Masker.finds_nothing) == copied(event, lambda *_: False)
            if isinstance(event, an.Notice) and is_plain_notice(event, Masker()):
                assert copied(event, lambda *_: False) == event


@given(anything)
def test_any_copy_is_strict_json(value):
    event = redact(an.ToolEnd(tool_name="t", arguments={"a": value}, output=value), Masker())
    for data in (fields_of(event), review({"a": value}, Masker()).arguments):
        assert json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode())


@pytest.mark.parametrize("flatten", [json.dumps, repr, lambda value: json.dumps(value, indent=2)])
def test_a_result_that_was_flattened_to_text_is_still_masked_by_key(flatten, seen):
    an.configure(redact="ssn")
    result = {
        "password": 'made-up $&;"1',
        "credentials": {"id": "made-up-2", "more": ["made-up-3"]},
        "ssn": 123456789,
        "token": None,
        "max_tokens": 50,
        "city": "Oslo",
    }
    an.emit(flatten(result))
    (text,) = seen.messages()
    assert ("made-up" in text, "123456789" in text) == (False, False)
    assert ("50" in text, "Oslo" in text, "more" in text) == (True, True, True)


@pytest.mark.parametrize(
    "value",
    [
        "SECRET_KEY=made-up-1",
        "[db]\npassword = made-up-1",
        "curl -s -u ops:made-up-1 example.com",
        "CREATE USER ops PASSWORD 'made-up-1'",
        "Cookie: a=1; session=made-up-1",
        "DB_PASSWORD=abc$made-up",
        [["X-Api-Key", "made-up-1"]],
        {"name": "X-Api-Key", "value": "made-up-1"},
    ],
)
def test_more_places_where_secrets_stand(value, seen):
    an.guard(lambda value: None, ask=False)(value)
    assert "made-up" not in str(seen.one(an.ToolStart).arguments)


@pytest.mark.parametrize("wrap", [str, SecretStr])
def test_a_secret_is_scrubbed_from_errors_in_its_escaped_forms_too(wrap, seen):
    secret = 'made-up\\"1'

    @an.guard(ask=False)
    def login(password):
        raise ValueError(secret, 1)

    with pytest.raises(ValueError, match="made-up"):
        login(wrap(secret))
    assert seen.one(an.ToolEnd).error.startswith("ValueError: ('[redacted]'")


@pytest.mark.parametrize("word", ["/srv/data", "DROP", "i-0a1b2c3d4e5f6a7b8"])
def test_passing_a_word_as_a_password_does_not_hide_it_from_the_person(word):
    person = Person("deny")
    an.guard(lambda command, pwd: None, responder=person, on_deny="return")(f"x {word} y", word)
    assert person.asked[0].arguments["command"] == f"x {word} y"
