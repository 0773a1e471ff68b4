"""The package as a user gets it: built, and installed outside the checkout."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest

from .support import ROOT, isolated_jupyter

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

EXECUTE = """
import nbclient, nbformat
notebook = nbformat.read("quickstart.ipynb", 4)
notebook.cells.append(nbformat.v4.new_code_cell(
    "from agentnotify_nb.notebook import widgets; print(widgets.__file__)"
))
nbformat.write(nbclient.execute(notebook, timeout=120), "done.ipynb")
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(folder):
    run(sys.executable, "-m", "build", "--installer=uv", "--outdir", folder, ROOT)  # Via the sdist.
    return next(folder.glob("*.whl")).as_uri()


def as_git_url(folder):
    """A repository of the working tree, so that what is not yet committed is tested too."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *step, cwd=folder)
    return f"git+{folder.as_uri()}".replace("///", "//localhost/")  # Older pips need a host.


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Shared, so that the dependencies are compiled once. Each test installs the package anew."""
    run(sys.executable, "-m", "venv", folder := tmp_path_factory.mktemp("venv"))
    return folder


@pytest.mark.parametrize("source", [as_wheel, as_git_url])
def test_the_quickstart_runs(source, venv, tmp_path):
    requirement = f"agentnotify-nb[sql,strands] @ {source(tmp_path / 'source')}"
    wanted = [requirement, "ipykernel", "nbclient"]
    # pip takes a minute over what the package declares, so uv brings that, and leaves pip the rest.
    run(sys.executable, "-m", "uv", "pip", "install", "--python", venv, *wanted)
    run(sys.executable, "-m", "uv", "pip", "uninstall", "--python", venv, "agentnotify-nb")
    run(venv / "bin" / "pip", "install", "--no-compile", *wanted)
    env = {**isolated_jupyter(tmp_path), "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    env.pop("PYTHONPATH", None)
    (startup := tmp_path / "ipythondir" / "profile_default" / "startup").mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "support" / "reader.py", startup)
    shutil.copy(ROOT / "notebooks" / "quickstart.ipynb", tmp_path)

    run(venv / "bin" / "python", "-c", EXECUTE, cwd=tmp_path, env=env)

    cells = nbformat.read(tmp_path / "done.ipynb", 4).cells
    printed = "".join(out.get("text", "") for cell in cells for out in cell.get("outputs", ()))
    assert "[('Harbour Books',), ('Testa Foods',), ('Hill Cycles',)]" in printed
    assert "North sold 1047 EUR." in printed
    assert "Reports: north.csv q3.md south.csv" in printed
    assert str(venv) in printed
    assert list(venv.glob("lib/*/site-packages/agentnotify_nb/py.typed"))
    assert (venv / "etc" / "jupyter" / "jupyter_server_config.d" / "agentnotify_nb.json").exists()
