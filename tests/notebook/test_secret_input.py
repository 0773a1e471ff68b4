"""Secrets in the input box, which asks when no widget can. All that it shows is saved."""

import pytest

from .conftest import SETUP

pytestmark = pytest.mark.kernel


def test_the_box_hides_a_typed_secret_and_reveals_nothing(start_kernel):
    kernel = start_kernel(shows_widgets=False)
    kernel.run(f"{SETUP}\nimport agentnotify_nb.notebook.frontend as s; s.ACK_SECONDS = 0.1")
    cell = kernel.start("delete('a', password=an.ask('What is the database password?'))")
    turns = [("made-here-1", True), ("r", False), ("e", False), ("", False), ("made-here-2", True)]
    for typed, is_hidden in [*turns, ("y", False)]:
        box = kernel.wire.get_stdin_msg(timeout=60)["content"]
        assert box["password"] is is_hidden
        assert "[r]eveal" not in box["prompt"]
        kernel.wire.input(typed)
    assert "deleted a" in kernel.finish(cell)
    kernel.record(cell)
    assert "made-here" not in repr(kernel.messages)


def test_the_box_neither_shows_a_result_nor_passes_it_on(start_kernel):
    kernel = start_kernel(shows_widgets=False)
    kernel.run(f"{SETUP}\nimport agentnotify_nb.notebook.frontend as s; s.ACK_SECONDS = 0.1")
    cell = kernel.start("an.guard(lambda: 'ab' * 3, ask=False, review=True)()")
    for typed in ("y", "v", "n"):
        assert "Withhold it" in kernel.wire.get_stdin_msg(timeout=60)["content"]["prompt"]
        kernel.wire.input(typed)
    assert "withheld" in kernel.finish(cell)
    kernel.record(cell)
    assert "ababab" not in repr(kernel.outputs[cell])
