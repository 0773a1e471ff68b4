"""The tools that run notebooks with nobody watching."""

import subprocess
import sys

import nbformat
import pytest

from ..support import isolated_jupyter

CELL = """
import agentnotify_nb as an
ran = []
@an.guard(on_deny="return")
def delete(path): ran.append(path)
refusal = delete("a.txt")
assert ran == [] and 'unattended="wait"' in refusal
"""
RUNNERS = {
    "nbconvert": "nbconvert --execute --to notebook --output out.ipynb in.ipynb",
    "papermill": "papermill in.ipynb out.ipynb",
    "nbval": "pytest --nbval-lax --nbval-current-env -p no:cacheprovider in.ipynb",
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_prompt_is_denied_at_once_and_the_record_says_so(runner, tmp_path):
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(CELL)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
    nbformat.write(notebook, tmp_path / "in.ipynb")
    command = [sys.executable, "-m", *RUNNERS[runner].split()]
    done = subprocess.run(
        command, cwd=tmp_path, env=isolated_jupyter(tmp_path), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    if runner == "nbval":
        assert "1 passed" in done.stdout
        return
    saved = nbformat.read(tmp_path / "out.ipynb", 4)
    record, message = saved.cells[0].outputs
    assert set(record.data) == {"text/html", "text/plain"}
    assert 'delete path="a.txt" [unattended]' in record.data["text/plain"]
    assert "responder=" in message.text
    assert "widgets" not in saved.metadata
