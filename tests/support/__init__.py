"""Real parts for tests to run against, all on loopback."""

import functools
import os
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Jupyter picks a kernel's ports before it binds them, so another worker's kernel can take one first.
TRANSPORT = "ipc" if "PYTEST_XDIST_WORKER" in os.environ else "tcp"
# Under `scripts/test --coverage`, a process saves what it has measured at SIGTERM, but not SIGKILL.
MEASURES_COVERAGE = "COVERAGE_PROCESS_CONFIG" in os.environ


def python_path(*first):
    """A `PYTHONPATH` with these folders before the present ones."""
    return os.pathsep.join(map(str, filter(None, [*first, os.environ.get("PYTHONPATH")])))


# No test may reach the user's own channels or journal. A child process keeps what it was given.
if "AGENTNOTIFY_TESTING" not in os.environ:
    _STATE = tempfile.TemporaryDirectory(prefix="agentnotify-")
    os.environ.update(
        AGENTNOTIFY_TESTING="1", AGENTNOTIFY_CONFIG=os.devnull, AGENTNOTIFY_HOME=_STATE.name
    )
    for _name in [name for name in os.environ if name.startswith("JUPYTERHUB_")]:
        del os.environ[_name]
    os.environ["PYTHONPATH"] = python_path(ROOT / "tests" / "support" / "stubs")

# No library phones home. Child processes inherit these.
os.environ.update(
    ANONYMIZED_TELEMETRY="False",
    AWS_EC2_METADATA_DISABLED="true",
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_TRACKING="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TESTING="true",  # Else a first run collects a trace, and asks whether to send it.
    CREWAI_TRACING_ENABLED="false",
    DO_NOT_TRACK="1",
    FASTMCP_CHECK_FOR_UPDATES="off",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LOGFIRE_SEND_TO_LOGFIRE="false",
    NO_GCE_CHECK="true",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)
# Its sampling can deadlock Python 3.11 and older: see docs/sweeps.md.
os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"


def until(condition, timeout=90):
    """Wait for `condition()` to be true, and return its value."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < timeout, f"still false after {timeout} s: {condition}"
        time.sleep(min(0.005 + waited / 20, 0.2))  # Asking often slows what is waited for.
    return value


@functools.cache
def _scratch():
    """A socket's path must be shorter than a test's own folder allows."""
    return tempfile.TemporaryDirectory()


def isolated_jupyter(folder):
    """An environment in which Jupyter reads and writes nothing of the user's."""
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
    names += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    env = {**os.environ, **{name: str(folder / name.lower()) for name in names}}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    env["JUPYTER_RUNTIME_DIR"] = tempfile.mkdtemp(dir=_scratch().name)
    return env
