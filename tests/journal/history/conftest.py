import pytest

import agentnotify_nb as an
from agentnotify_nb.cli import main
from agentnotify_nb.journal.history.reader import JournalReader


@pytest.fixture
def ran():
    return []


@pytest.fixture
def recorded(tmp_path, ran):
    """Export the answers so far, and replay them from now on."""

    def switch():
        path = tmp_path / "answers.jsonl"
        assert main(["history", "--answers", "-o", str(path)]) == 0
        an.configure(responder=an.replay(path))
        ran.clear()
        return path

    return switch


@pytest.fixture
def read_sizes(monkeypatch):
    """The size of each read of a journal."""
    sizes, read = [], JournalReader._read

    def counted(*args):
        sizes.append(len(data := read(*args)))
        return data

    monkeypatch.setattr(JournalReader, "_read", counted)
    return sizes
