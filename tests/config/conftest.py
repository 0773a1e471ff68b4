import json

import pytest


@pytest.fixture
def found(tmp_path, monkeypatch):
    """Writes the file that will be found from the working folder, which is two levels down."""
    monkeypatch.delenv("AGENTNOTIFY_CONFIG")
    (tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a" / "b")

    def write(content, name="config.json", folder=""):
        (path := tmp_path / folder / ".agent" / name).parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write
