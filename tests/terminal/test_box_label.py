"""An input box's label, which is all that VS Code shows beside the box."""

import pytest

from ..notebook.conftest import SETUP
from ..support.kernel import Client
from ..support.views import TOKEN

IN_PART = "NOT ALL OF IT IS SHOWN HERE"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    client = Client(tmp_path_factory.mktemp("box"), shows_widgets=False)
    client.run(f"{SETUP}\nimport agentnotify_nb.notebook.frontend as s; s.ACK_SECONDS = 0.1")
    yield client
    client.close()


def labels_of(kernel, code, *answers):
    cell = kernel.start(f"ran.clear(); {code}")
    labels = [kernel.type(answer) for answer in answers]
    kernel.finish(cell)
    return labels


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("'a.txt', force=True", 'path="a.txt", force=true'),
        ("'a\\nb\\tc\\u202e\\u200d'", r'path="a\nb\tc\u202e\u200d"'),
        ("'a\", force=\"no'", r'path="a\", force=\"no"'),
        ("'a', **{'b) Approve? (': 1}", 'path="a", "b) Approve? ("=1'),
        ("'$(whoami) [ok](command:quit)'", r'path="$\x28whoami) [ok]\x28command:quit)"'),
        (f"'a {TOKEN}', password='hunter2'", 'path="a [redacted]", password="[redacted]"'),
    ],
)
def test_it_names_the_whole_call_as_plain_text(kernel, arguments, shown):
    (label,) = labels_of(kernel, f"delete({arguments})", "n")
    assert label.startswith(f"Your code wants to run delete({shown}) Approve? [y]es")


@pytest.mark.parametrize("path", ["'x' * 1_000_000", "'\\u200b' * 60", "'if a:\\n  b'"])
def test_it_says_before_it_asks_when_it_cannot_show_all(kernel, path):
    (label,) = labels_of(kernel, f"delete({path})", "n")
    assert label.index(IN_PART) < label.index("Approve?")
    assert len(label) < 450


def test_a_secret_across_the_cut_is_masked_first(kernel):
    (label,) = labels_of(kernel, f"delete('x' * 210 + ' {TOKEN} ' + 'y' * 99)", "n")
    assert "[redacted]" in label
    assert "ghp_" not in label


def test_after_an_edit_it_names_the_call_that_a_yes_would_run(kernel):
    labels = labels_of(kernel, "delete('a', note='b')", "e", '""', f"c {TOKEN}", "y")
    assert labels[1].endswith('note="b") path (a new value, or Enter to keep it): ')
    assert 'with your edits, delete(path="", note="c [redacted]") Approve?' in labels[3]
    assert kernel.run("print(ran)") == "['']"


def test_a_question_comes_with_its_choices_and_default(kernel):
    (label,) = labels_of(kernel, "an.ask('Which?', choices=['red', 'blue'], default='blue')", "")
    assert label == 'Your code asks: Which? 1. red 2. blue An empty answer means "blue". Answer: '


def test_empty_answers_which_esc_sends_too_never_make_a_grant(kernel):
    labels = labels_of(kernel, "delete('a')", "", "a", "", "", "", "b", "b", "n")
    assert [label for label in labels if 'delete(path="a")' not in label] == []
    assert kernel.run("print(ran)") == "[]"


def test_the_box_gives_the_printed_call_a_head_start(kernel, tmp_path):
    """The pause is held until the call has arrived, so that nothing is timed."""
    go = tmp_path / "go"
    kernel.run("import agentnotify_nb.notebook.input_box as box, os, types")
    kernel.run(f"from tests.support import until; pauses = []; go = {str(go)!r}")
    kernel.run("def hold(seconds): pauses.append(seconds); until(lambda: os.path.exists(go))")
    kernel.run("box.time = types.SimpleNamespace(monotonic=lambda: 100, sleep=hold)")
    cell = kernel.start("delete('printed.txt')")
    kernel.until(lambda: "path: printed.txt" in kernel.text(cell))
    is_early = kernel.wire.stdin_channel.msg_ready()
    go.touch()
    kernel.type("n")
    kernel.finish(cell)
    pauses = kernel.run("box.time = time; print([round(each, 1) for each in pauses])")
    assert not is_early
    assert pauses == "[0.3]"
