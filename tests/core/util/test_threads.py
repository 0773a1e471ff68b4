import sys

from agentnotify_nb.core.util.threads import Condition


def test_no_python_code_runs_in_which_an_interrupt_could_keep_the_lock():
    condition, events = Condition(), []
    sys.setprofile(lambda frame, event, _: events.append(event))
    with condition:
        pass
    sys.setprofile(None)
    assert "call" not in events
