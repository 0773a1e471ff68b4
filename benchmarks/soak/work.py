"""What the kernel imports. A spawned child must be able to import its target too."""

import os

import agentnotify_nb as an


class Counting(an.NotificationBackend):
    """A backend of the user's own. It is async, so each one gets an event loop."""

    ends = 0

    async def send(self, event: an.AgentEvent, message: str) -> None:
        Counting.ends += isinstance(event, an.AgentEnd)


@an.guard
def be_killed(pid: int) -> None:
    raise SystemExit("It ran without a yes.")


def child(number: int) -> None:
    with an.task(f"Child {number}"):
        be_killed(os.getpid())
