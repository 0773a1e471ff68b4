import pytest

from ..support.kernel import Client

SETUP = """
import asyncio, threading, time
from concurrent.futures import ThreadPoolExecutor
import agentnotify_nb as an
ran = []

@an.guard
def delete(path, **more):
    ran.append(path)
    return f"deleted {path}"

@an.guard
async def delete_async(path):
    ran.append(path)
    return f"deleted {path}"
"""


@pytest.fixture
def start_kernel(tmp_path):
    clients = []

    def start(*arguments, **options):
        clients.append(Client(tmp_path, *arguments, **options))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


@pytest.fixture
def kernel(start_kernel):
    client = start_kernel()
    assert client.run(f"%load_ext agentnotify_nb\n{SETUP}") == ""
    return client
