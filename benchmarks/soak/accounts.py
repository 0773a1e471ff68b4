"""Checking that each event reached its receiver, or is recorded as given up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tests.support.receivers import Receiver

from .rounds import NOTICES

Records = Sequence[dict[str, Any]]


def check_history(events: Records, rounds: int) -> Iterator[str]:
    """The receivers are compared with the history, so first that must hold all that was done."""
    found = Counter((each["type"], each.get("outcome") or each.get("status")) for each in events)
    due = {
        ("notice", None): NOTICES,
        ("task_completed", "completed"): 2,
        ("task_failed", "lost"): 1,
        **{
            ("intervention_resolved", outcome): 1
            for outcome in ("approved", "denied", "edited", "timed_out", "cancelled")
        },
    }
    for kind, each_round in due.items():
        if found[kind] != each_round * rounds:
            yield f"The history has {found[kind]} of {kind}, not {each_round * rounds}."


def check_receiver(name: str, receiver: Receiver, due: Records, failures: Records) -> Iterator[str]:
    arrived = Counter(body["id"] for body in receiver.bodies())
    port = f":{receiver.server_port}"
    given_up = {each["event_id"] for each in failures if port in each["channel"]}

    def fate(event: dict[str, Any]) -> str:
        if event["id"] in arrived:
            return "delivered"
        if event["id"] in given_up:
            return "reported as given up"
        # As documented, a prompt that is settled during an outage is not sent.
        return "prompts settled first" if event["type"] == "human_intervention" else "missing"

    fates = Counter(map(fate, due))
    counts = ", ".join(f"{number:,} {what}" for what, number in fates.most_common())
    twice = sum(number > 1 for number in arrived.values())
    print(f"{name}: {len(due):,} events in {len(receiver.tried):,} tries; {counts}; {twice} twice.")
    if missing := Counter(each["type"] for each in due if fate(each) == "missing"):
        yield f"{name}: neither delivered nor reported: {dict(missing)}."
