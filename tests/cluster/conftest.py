import multiprocessing

import pytest
from distributed import Client, LocalCluster

from .sweep import CLUSTER


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log").touch()
    return str(path)


@pytest.fixture
def cluster(session, monkeypatch):
    # As if they were on other machines, the workers are not told of the parent's own socket.
    monkeypatch.delitem(multiprocessing.current_process()._config, "agentnotify")
    monkeypatch.setattr(session.links, "_parent_checked", True)
    with LocalCluster(n_workers=1, threads_per_worker=4, **CLUSTER) as started:
        yield started
        session.cancel_prompts("The test is over.")


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected
