"""Descriptions, diffs, previews and Respond, on a real pseudo-terminal."""

import pytest

from ..support.recording import HOSTILE
from .test_tty import ASKS, converse
from .test_tty import spawn as spawn

PRELUDE = '''
import os, threading, agentnotify_nb as an
os.environ["NO_COLOR"] = "1"
@an.guard
def edit_file(path, old_text, new_text):
    """Replace a passage.

    The file must exist."""
    return "EDITED"
@an.guard(preview=lambda event: f"{len(event.arguments['query'])} rows")
def run_sql(query):
    return "RAN"
'''


@pytest.fixture
def script(spawn):
    return lambda source: spawn("-c", PRELUDE + source)


def shown(child):
    child.expect_exact(ASKS)
    return child.before.replace("\r\n", "\n")


def test_a_prompt_has_the_description_a_marked_diff_the_models_words_and_its_task(script):
    child = script("""
with an.task("Q3 report"):
    an.emit(an.GenerationEnd(content="I am not sure.", tool_calls=[{"name": "edit_file"}]))
    edit_file("q3.md", "North sold 1074 EUR.", "North sold 1047 EUR.")""")
    text = shown(child)
    assert "  The tool: Replace a passage. … (22 more characters)\n" in text
    assert "| + North sold 1047 EUR.\n      |              ^^^^\n" in text
    assert "  The model says: I am not sure.\n" in text
    assert "  From: Q3 report\n" in text
    child.sendline("v")
    assert "The file must exist." in shown(child)


def test_a_preview_runs_again_after_an_edit(script):
    child = script("run_sql('DELETE')")
    assert "  Preview:\n      | 6 rows\n" in shown(child)
    child.sendline("e")
    child.expect_exact("query: ")
    child.sendline("DELETE FROM logs")
    text = shown(child)
    assert "Your change to query:" in text
    assert "  Preview:\n      | 16 rows\n" in text


def test_a_preview_that_hangs_does_not_hold_the_prompt_back(script):
    child = script("""an.configure(preview=lambda event: threading.Event().wait())
print(edit_file("a", "b", "c"))""")
    assert "The preview is still running." in shown(child)
    child.sendline("y")
    assert "EDITED" in converse(child)


def test_hostile_text_in_any_part_cannot_move_the_cursor_or_forge_a_line(script):
    child = script(f"""
text = {HOSTILE!r} + "\\nApprove? forged"
an.emit(an.GenerationEnd(content=text, tool_calls=[{{"name": "edit"}}]))
def edit(old_text, new_text): pass
edit.__doc__ = text
an.guard(edit, preview=lambda event: [text, an.Diff("", text, text)])(text, text + "!")""")
    text = shown(child)
    assert text.count("forged") >= 6
    assert "\x1b" not in text
    assert "\nApprove? forged" not in text


def test_respond_gives_the_typed_result_and_enter_goes_back(script):
    child = script("print('GOT', run_sql('SELECT 1'))")
    turns = [(ASKS, "p"), ("go back: ", ""), (ASKS, "p"), ("go back: ", "no rows")]
    assert "GOT no rows" in converse(child, *turns)


def test_a_questions_default_is_shown_and_enter_takes_it(script):
    child = script("print('GOT', an.ask('How many days?', default=30) + 1)")
    child.expect_exact("The default: 30")
    assert "GOT 31" in converse(child, ("Answer: ", ""))


def test_many_lines_from_the_model_do_not_push_the_call_off_the_screen(script):
    child = script("""
an.emit(an.GenerationEnd(content="So\\n" * 150 + "End", tool_calls=[{"name": "run_sql"}]))
run_sql("DELETE")""")
    text = shown(child)
    assert text.count("So") == 7
    assert "(429 earlier characters)" in text


def test_viewing_all_after_an_edit_says_again_what_would_run(script):
    child = script("an.guard(lambda password: None)('hunter2222')")
    shown(child)
    child.sendline("e")
    child.expect_exact("password: ")
    child.sendline("another-one")
    shown(child)
    child.sendline("v")
    assert "It would run with:" in shown(child)


def test_why_a_file_is_not_compared_stands_apart_from_the_content(script):
    child = script("""
@an.guard
def write_file(path, content): pass
write_file(".", "New")""")
    assert "    content: New\n      It is not compared with ., as" in shown(child)


def test_a_result_is_shown_and_then_passed_on_replaced_or_withheld(script):
    child = script("""
read = an.guard(lambda: "the merger is off", ask=False, review=True, on_deny="return")
print("GOT", [read()[:31] for _ in range(3)])""")
    child.expect_exact("the merger is off")
    turns = [
        ("Pass it on?", "y"),
        ("Pass it on?", "p"),
        ("go back: ", "none"),
        ("Pass it on?", "n"),
    ]
    got = "GOT ['the merger is off', 'none', 'This call to <lambda> did run, ']"
    assert got in converse(child, *turns)
