"""Writing an event to the journal, and telling its channels' couriers where it lies."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ..backends.channel import Channel
from ..core.events import AgentEvent, HumanIntervention, InterventionResolved, SessionStart
from ..core.prompts.prompt import Prompt
from ..diagnostics import say_once
from ..journal.paths import Folder
from ..journal.records import Routing
from ..journal.writer import Journal, Keeper
from .routing import Audience
from .sender import Courier


class Outgoing:
    def __init__(self, start: SessionStart, folder: Folder) -> None:
        self.journal = Journal(start, folder)
        self.couriers: dict[int, Courier] = {}  # By their channels' ids.
        self._start = start
        self._earlier: list[Journal] = []
        self._numbers: Counter[str] = Counter()
        self._keeper = Keeper(self._keep)

    def move(self, folder: Folder) -> None:
        """Write elsewhere from now on. What the last journal holds is still sent from there."""
        if folder == self.journal.folder:
            return
        with self.journal.lock:
            self._earlier.append(self.journal)
            again = next((each for each in self._earlier if each.folder == folder), None)
            self.journal = again or Journal(self._start, folder)
            self._earlier = [each for each in self._earlier if each is not again]
            for courier in self.couriers.values():
                courier.use(self.journal)

    @property
    def journals(self) -> list[Journal]:
        return [*self._earlier, self.journal]

    def open(self, channels: Iterable[Channel]) -> None:
        """Give each a courier. All are named before any looks for a dead route to stand in for."""
        with self.journal.lock:
            new = [self._hire(each) for each in channels if id(each) not in self.couriers]
        for courier in new:
            courier.look_for_orphans()

    def _hire(self, channel: Channel) -> Courier:
        destination = channel._destination
        self._numbers[destination] += 1
        key = f"{destination}-{self._numbers[destination]}"

        def wants(other: str) -> bool:
            place, _, number = other.rpartition("-")
            has_no_heir = place == destination and int(number) > self._numbers[destination]
            return other == key or has_no_heir

        if self.journal.folder is False:
            say_once(
                (self._start.session_id, "journal"),
                "The journal is off, so unsent events wait in memory and die with this process.",
            )
        same = (each for each in self.couriers.values() if each.backend._destination == destination)
        elders = [each for each in same if each.is_behind]  # As when a cell is run again.
        courier = self.couriers[id(channel)] = Courier(channel, key, self.journal, wants)
        courier.elders = elders
        return courier

    def followers(self, event: AgentEvent) -> list[Channel]:
        """The channels that were sent the prompt that this event settles."""
        if not isinstance(event, InterventionResolved):
            return []
        return [each.backend for each in list(self.couriers.values()) if each.settle(event.ticket)]

    def post(
        self,
        event: AgentEvent,
        messages: Sequence[tuple[Channel, str | None]] = (),
        mourners: Sequence[Channel] = (),
        *,
        repeat: bool = False,
        prompt: Prompt | None = None,
    ) -> None:
        """The journal has the event when this returns."""
        targets = {self._courier(channel): message for channel, message in messages}
        end_routes = tuple(self._courier(each).key for each in mourners)
        if isinstance(event, HumanIntervention):  # It has its own lane, and dies with its process.
            self._write(event, Routing({}, end_routes, repeat), ())
            for courier, message in targets.items():
                courier.put_prompt(event, message, prompt)
        else:
            routes = {each.key: text for each, text in targets.items()}
            self._write(event, Routing(routes, end_routes, repeat), targets.items())

    def post_usual(self, event: AgentEvent, audience: Audience) -> None:
        """`post`, for an event that is about no prompt and has its own words."""
        if audience.routes is None:
            targets = dict.fromkeys(map(self._courier, audience.channels))
            mourners = tuple(self._courier(each).key for each in audience.mourners)
            routing = Routing({each.key: None for each in targets}, mourners)
            audience.routes = routing, list(targets.items())
        routing, couriers = audience.routes
        self._write(event, routing, couriers)

    def _write(
        self, event: AgentEvent, routing: Routing, targets: Iterable[tuple[Courier, str | None]]
    ) -> None:
        while True:
            with (journal := self.journal).lock:
                if journal is self.journal:
                    place = journal.write(event, routing)
                    for courier, message in targets:
                        courier.put(event, message, place)
                    break
        if not self._keeper.has_started and journal.file is not None:
            self._keeper.start()

    def _courier(self, channel: Channel) -> Courier:
        if id(channel) not in self.couriers:
            self.open([channel])
        return self.couriers[id(channel)]

    def _keep(self, prune: bool) -> None:
        for journal in self.journals:
            journal.keep(prune=prune)
        for courier in list(self.couriers.values()):
            courier.look_for_orphans()

    @contextmanager
    def hurried(self, deadline: float) -> Iterator[None]:
        with ExitStack() as stack:
            for courier in list(self.couriers.values()):
                stack.enter_context(courier.hurried())
            self._keeper.wait_for_first_round(deadline - time.monotonic())
            yield

    def close(self, deadline: float) -> None:
        self._keeper.stop()
        for journal in self.journals:
            journal.close(deadline - time.monotonic())
