"""All of one session's links: up to the process that it works for, and down to its own workers."""

import threading
from collections.abc import Callable
from typing import Protocol

from ..core.policy.options import Options
from ..core.policy.scopes import Scope
from ..core.runs.run import Host, Origin, Run
from .child import Uplink
from .multiprocess import Family, is_importing_main
from .parent import Hub


class Cluster(Protocol):
    @property
    def scope(self) -> Scope: ...

    def share_rules(self) -> None: ...

    def guest(self) -> tuple[Scope, Origin | None] | None:
        """If this thread runs one of its tasks: its scope, and the task's cell."""


class Ties:
    def __init__(self, host: Host, latest: Callable[[], Origin | None]) -> None:
        self.hub = Hub(host)
        self.family = Family(host, self.hub, latest)
        self.clusters: dict[Cluster, None] = {}
        self.uplinks: list[Uplink] = []  # The last is in force.
        self.echo: Options | None = None  # What importing the parent's script has set here.
        self._host, self._has_looked = host, False
        self._lock = threading.Lock()

    @property
    def uplink(self) -> Uplink | None:
        if not self._has_looked and not is_importing_main():
            with self._lock:
                if not self._has_looked:
                    self._find_parent()
                    self._has_looked = True
        return self.uplinks[-1] if self.uplinks else None

    def _find_parent(self) -> None:
        if uplink := self.family.link_to_parent():
            self.uplinks.insert(0, uplink)
            if self._host.scope.options is self.echo:
                self._host.scope.options = Options()

    def join(self, uplink: Uplink) -> None:
        self.uplinks = [*(each for each in self.uplinks if each is not uplink), uplink]

    def part(self, uplink: Uplink) -> None:
        self.uplinks = [each for each in self.uplinks if each is not uplink]

    def guest(self) -> tuple[Scope, Origin | None] | None:
        return next(filter(None, (cluster.guest() for cluster in list(self.clusters))), None)

    def note_configured(self) -> None:
        """A spawned child, importing its parent's script, sets what it is about to be sent."""
        self.echo = self._host.scope.options if is_importing_main() else None
        self.family.warn_of_elders()
        self.share_rules()

    def note_run(self, run: Run) -> None:
        """A run of this process has begun or ended."""
        if run.kind == "agent" and run.scope is not None and run.scope.options.gates:
            self.family.note_agent(run)
        elif run.is_over:
            self.family.note_end(run)
        if run.is_over:
            self.hub.renew(run)

    def share_rules(self) -> None:
        self.family.share_rules()
        for cluster in list(self.clusters):
            cluster.share_rules()

    def flush(self, deadline: float) -> bool:
        return self.hub.sync(deadline) and self.family.flush(deadline)
