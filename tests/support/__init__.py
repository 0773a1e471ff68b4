"""Real parts for tests to run against, all on loopback."""

import os
import sys
import tempfile
import time
from pathlib import Path

from . import frameworks as frameworks

ROOT = Path(__file__).parents[2]

# No test may reach the user's own channels or journal. A child process keeps what it was given.
if "AGENTNOTIFY_TESTING" not in os.environ:
    _STATE = tempfile.TemporaryDirectory(prefix="agentnotify-")
    os.environ.update(
        AGENTNOTIFY_TESTING="1", AGENTNOTIFY_CONFIG=os.devnull, AGENTNOTIFY_HOME=_STATE.name
    )

# Child processes inherit these.
os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OTEL_SDK_DISABLED="true",
    AWS_EC2_METADATA_DISABLED="true",
    DO_NOT_TRACK="1",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)


def until(condition, timeout=30):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(0.005)
    return value


def isolated_jupyter(folder):
    """An environment in which Jupyter reads and writes nothing of the user's."""
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    names += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, **{name: str(folder / name.lower()) for name in names}, "PATH": path}
