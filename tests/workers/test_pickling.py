"""A process keeps one copy of each scope, whichever of its threads unpickle it."""

import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import pytest

import agentnotify_nb as an
from agentnotify_nb.core.policy.options import Options
from agentnotify_nb.core.policy.scopes import Scope
from agentnotify_nb.workers.pickling import pack, unpack

THREADS = 4


@pytest.fixture
def frequent_thread_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def from_another_process():
    """Scopes whose originals are gone, so that unpickling makes copies."""
    return pack([Scope(options=Options(otherwise="block")) for _ in range(50)])


def test_threads_that_unpickle_a_scope_at_once_each_get_its_rules(frequent_thread_switches):
    together = threading.Barrier(THREADS)

    def otherwise_in(packed):
        together.wait()
        return {scope.options.otherwise for scope in unpack(packed)}

    with ThreadPoolExecutor(THREADS) as threads:
        seen = [
            each
            for _ in range(100)
            for each in threads.map(otherwise_in, [from_another_process()] * THREADS)
        ]
    assert set().union(*seen) == {"block"}


def test_a_guard_whose_preview_refers_to_it_can_be_pickled():
    @an.guard(ask=False, preview=lambda event: double.__name__)
    def double(number):
        return 2 * number

    assert pickle.loads(cloudpickle.dumps(double))(4) == 8
