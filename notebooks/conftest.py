"""Under nbval nobody is there to click, so each kernel starts with a stand-in for the reader."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.support import ROOT  # Importing it turns telemetry off.

READER = ROOT / "tests" / "support" / "reader.py"


def pytest_configure(config):
    folder = tempfile.mkdtemp()
    config.add_cleanup(lambda: shutil.rmtree(folder))
    startup = Path(folder, "profile_default", "startup")
    startup.mkdir(parents=True)
    shutil.copy(READER, startup)
    os.environ.update(IPYTHONDIR=folder)
    os.environ.update(AGENTNOTIFY_HOME=folder, AGENTNOTIFY_CONFIG=os.devnull)
