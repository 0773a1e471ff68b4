"""Digests: one summary message that replaces a flood of events on a channel that people read."""

import time
from collections import Counter, deque
from collections.abc import Sequence

import msgspec

from ..core import events
from ..core.events import AgentEvent
from ..core.origin import source_and_host
from ..core.outcomes import WAITING, outcome_words
from ..core.prompts.prompt import Prompt
from ..core.util.text import count, one_line, shorten

FLOOD = 10  # More events than this within a channel's `digest` interval are a flood.
MAX_DIGEST_EVENTS = 20_000
_MAX_LISTED = 5


class Digest(AgentEvent, frozen=True, kw_only=True):
    headline: str
    text: str

    def format_notification(self) -> str:
        return self.text


class FloodDetector:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._times: deque[float] = deque(maxlen=FLOOD + 1)

    def note(self, number: int = 1) -> bool:
        """Record `number` events, and return whether there is now a flood."""
        now = time.monotonic()
        self._times.extend([now] * min(number, FLOOD + 1))
        return len(self._times) > FLOOD and now - self._times[0] < self._interval


def digest_of(seen: Sequence[AgentEvent], asked: Sequence[Prompt]) -> Digest:
    """Summarize `seen`, the events as filtered for the channel. `asked` are their prompts."""
    ends = [event for event in seen if isinstance(event, events.AgentEnd)]
    failed = [end for end in ends if end.status != "completed"]
    waiting = [prompt for prompt in asked if prompt.answer is None]
    resolved = (event for event in seen if isinstance(event, events.InterventionResolved))
    settled = Counter(outcome_words(event.name, event.outcome) for event in resolved)
    counted = (events.AgentEnd, events.HumanIntervention, events.InterventionResolved)
    others = [event for event in seen if not isinstance(event, counted)]
    failures = f", {len(failed):,} failed" if failed else ""
    if suspended := sum(end.waiting for end in ends):
        failures += f", {suspended:,} {WAITING}"
    parts = [
        ends and f"{count(len(ends), 'run')} ended{failures}",
        asked and f"{len(waiting):,} of {count(len(asked), 'new prompt')} still open",
        settled and ", ".join(f"{n:,} {outcome}" for outcome, n in settled.items()),
        others and count(len(others), "other event"),
    ]
    headline = "; ".join(part for part in parts if isinstance(part, str))
    lines = [f"{end.task_name}: {end.format_notification()}" for end in failed[:_MAX_LISTED]]
    lines += (event.format_notification() for event in others[-_MAX_LISTED:])
    sources = dict.fromkeys(source_and_host(prompt.details.origin) for prompt in waiting)
    lines += [f"Source: {source}" for source in sources if source][:_MAX_LISTED]
    lines += ["To answer: agentnotify pending"] if waiting else []
    text = "\n".join([headline, *(one_line(shorten(line, 200)) for line in lines)])
    digest = Digest(headline=headline, text=f"{text}\nFor all of it: agentnotify history")
    return msgspec.structs.replace(digest, id=f"{seen[0].id}_digest")  # Stable across retries.
