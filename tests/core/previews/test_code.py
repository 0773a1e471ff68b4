import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentnotify_nb.core.previews.code import code_view

from ...support.recording import run_script
from ...support.views import TOKEN, all_text, entries_of, text_of, view_of

LANGUAGES = ["bash", "sql", "python", "json"]
SYNTAX = [
    '"',
    "'",
    "\\",
    "$(",
    "${",
    "`",
    "<<A",
    "/*",
    "--",
    "#",
    "\n",
    "\r",
    "\r\n",
    "\t",
    "\ufeff",
]
SYNTAX += ["{", "[", 'f"', '"""', "[redacted]", "select ", "1", "\0", "😀"]


@pytest.mark.parametrize(
    ("tool", "name", "text", "language"),
    [
        ("shell", "command", "ls -l", "bash"),
        ("run", "cmd", "ls -l", "bash"),
        ("run_bash", "script", "ls -l", "bash"),
        ("run_sql", "query", "vacuum", "sql"),
        ("runSQL", "command", "vacuum", "sql"),
        ("ask_db", "sql", "vacuum", "sql"),
        ("ask_db", "query", "delete from orders", "sql"),
        ("ask_db", "text", "DELETE FROM orders", "sql"),
        ("python_repl", "code", "x = 1", "python"),
        ("execute", "python_code", "x = 1", "python"),
        ("execute", "code", "import os\nos.remove('a')", "python"),
        ("execute", "script", "#!/usr/bin/env python\nx = 1", "python"),
        ("post", "body", '{"a": 1}', "json"),
        ("post", "body", {"a": 1}, "json"),
    ],
)
def test_the_language_comes_from_the_names_and_the_text(tool, name, text, language):
    assert view_of(tool, **{name: text})["language"] == language


@pytest.mark.parametrize(
    ("tool", "name", "text"),
    [
        ("search", "query", "cheap flights"),
        ("send_mail", "body", "Select a plan from the list."),
        ("run_sql", "database", "orders.db"),
        ("shell", "command", ""),
        ("shell", "command", None),
        ("shell", "command", "null"),
    ],
)
def test_other_text_has_no_view(tool, name, text):
    assert entries_of(tool, **{name: text}) == []


def test_tokens_have_styles():
    tokens = view_of("run_sql", sql="DELETE FROM t WHERE a = 'x' AND b > 10 -- why")["tokens"]
    assert ["keyword", "DELETE"] in tokens
    assert ["string", "'x'"] in tokens
    assert ["number", "10"] in tokens
    assert ["comment", "-- why"] in tokens


@given(st.sampled_from(LANGUAGES), st.lists(st.sampled_from(SYNTAX) | st.text(max_size=4)))
def test_the_tokens_join_to_the_text(language, pieces):
    text = "".join(pieces)
    assert text_of(code_view(text, language)) == text


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("$'", "\\\\"),
        ("$'", "\\0"),
        ("<<", "a"),
        ("match ", " "),
        ("", "$("),
        ("", '"\n'),
        ("", "["),
    ],
)
def test_a_megabyte_of_hostile_text_is_kept_whole(language, start, unit):
    text = start + unit * (1_000_000 // len(unit))
    assert text_of(code_view(text, language)) == text


def test_a_secret_is_masked_before_the_text_is_cut_into_tokens():
    view = view_of("shell", command=f"curl -H 'Authorization: Bearer {TOKEN}' example.com")
    assert text_of(view) == "curl -H 'Authorization: Bearer [redacted]' example.com"
    assert TOKEN not in all_text(view)


def test_nothing_is_loaded_until_a_view_is_asked_for():
    done = run_script("""
        import sys, agentnotify_nb as an
        an.guard(lambda command: 1, preview=str, responder=lambda it: it.approve())("ls")
        print([name for name in sys.modules if name.endswith(("lexers.shell", "previews.code"))])
    """)
    assert done.stdout == "[]\n"
