import pytest

import agentnotify_nb as an
from agentnotify_nb.inbox import client

from . import until
from .recording import in_thread


class Asker:
    """A guarded function that is called on threads, and what it really ran with."""

    def __init__(self):
        self.ran = []

        @an.guard(block="refund(amount=13)", on_deny="return", name="clerk")
        def refund(amount: int, note: str = ""):
            self.ran.append(amount)
            return "refunded"

        self.refund = refund

    def ask(self, *args, call=None, **kwargs):
        """Start a call, and wait until other processes can see its prompt."""
        before = {prompt.ticket for prompt in an.pending()}
        self.result = in_thread(call or self.refund, *args, **kwargs)
        (prompt,) = until(lambda: [each for each in an.pending() if each.ticket not in before])
        until(lambda: prompt.ticket in {each.ticket for each in client.open_prompts()})
        return prompt


@pytest.fixture
def asker(waits):
    return Asker()
