"""A marimo notebook that has no page behaves as a script does."""

import subprocess
import sys

import pytest

from ..support.marimo import environment, write_notebook

CELL = """
import agentnotify_nb as an
with open("result", "w") as _file:
    _file.write(an.guard(lambda: "it ran", on_deny="return")())
"""
EXPORT = ["-m", "marimo", "export", "html", "notebook.py", "-o", "notebook.html"]


@pytest.mark.parametrize("arguments", [["notebook.py"], EXPORT], ids=["python", "export"])
def test_a_prompt_is_denied_as_unattended(tmp_path, arguments):
    write_notebook(tmp_path / "notebook.py", [CELL])
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment(tmp_path), start_new_session=True, **options
    )
    assert done.returncode == 0
    assert "was denied as unattended" in done.stderr
    assert "it ran" not in (tmp_path / "result").read_text()
