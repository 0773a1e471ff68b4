"""A session's links to other processes: its parent, its children and the clusters it watches."""

import threading
from typing import Protocol

from ..core.policy.options import Options
from ..core.policy.scopes import AgentScope, Scope
from ..core.redaction.secrets import RedactRules
from ..core.runs.run import CellContext, Run, SessionProtocol, run_here
from .child import ParentLink
from .children import ChildLinks
from .multiprocess import LatestCell, Multiprocessing, is_importing_main
from .pool_jobs import follow_process_pools


class Cluster(Protocol):
    scope: AgentScope

    def share_rules(self) -> None: ...

    def task_on_this_thread(self) -> tuple[Scope, CellContext | None] | None:
        """If this thread runs a task of the cluster: the cluster's scope and the task's cell."""


class ProcessLinks:
    def __init__(self, session: SessionProtocol, latest: LatestCell) -> None:
        self.children = ChildLinks(session)
        self.multiprocess = Multiprocessing(session, self.children, latest)
        self.clusters: dict[Cluster, None] = {}
        self.parent_links: list[ParentLink] = []  # Only the last one is used.
        # What `configure` set while a spawned child was importing its parent's script. The parent
        # sends the same options, so these are dropped once the child has connected.
        self.reimported: Options | None = None
        self._session, self._parent_checked = session, False
        self.is_top = False  # It is known that there is no parent.
        self._lock = threading.Lock()

    @property
    def parent_link(self) -> ParentLink | None:
        if not self._parent_checked and not is_importing_main():
            with self._lock:
                if not self._parent_checked:
                    self._find_parent()
                    self._parent_checked, self.is_top = True, not self.parent_links
        return self.parent_links[-1] if self.parent_links else None

    @property
    def has_parent(self) -> bool:
        """Whether a parent is already known. Unlike `parent_link`, this never connects."""
        return is_importing_main() or bool(self.parent_links)

    def release_after_fork(self) -> bool:
        """Called in a forked child. True if `multiprocessing` forked it, so that it will link."""
        inherited = self.parent_links[-1].scopes if self.parent_links else ()
        scopes = run.scopes if (run := run_here()) else (*inherited, self._session.scope)
        return self.multiprocess.release_after_fork(scopes)

    def inherit(self, before_fork: "ProcessLinks") -> None:
        self.multiprocess.inherited = before_fork.multiprocess.inherited
        self.reimported = before_fork.reimported  # A fork server may have imported it.

    def _find_parent(self) -> None:
        if parent_link := self.multiprocess.link_to_parent():
            self.parent_links.insert(0, parent_link)
            if self._session.scope.options is self.reimported:
                self._session.scope.options = Options()

    def add_parent(self, parent_link: ParentLink) -> None:
        self.parent_links = [*(p for p in self.parent_links if p is not parent_link), parent_link]
        self.is_top = False

    def remove_parent(self, parent_link: ParentLink) -> None:
        self.parent_links = [each for each in self.parent_links if each is not parent_link]
        self._session.masking.set_rules(parent_link, RedactRules())

    def task_on_this_thread(self) -> tuple[Scope, CellContext | None] | None:
        tasks = (cluster.task_on_this_thread() for cluster in list(self.clusters))
        return next(filter(None, tasks), None)

    def note_configured(self) -> None:
        self.reimported = self._session.scope.options if is_importing_main() else None
        self.multiprocess.warn_of_older_children()
        self.share_rules()

    def note_run(self, run: Run) -> None:
        """Called when a run of this process starts or ends."""
        if run.kind == "agent":
            follow_process_pools()
        if run.is_over:
            self.multiprocess.note_end(run)
            self.children.lift_stops(run)
        elif run.kind == "agent" and run.scope is not None and run.scope.options.gates:
            self.multiprocess.note_agent(run)

    def share_rules(self) -> None:
        self.multiprocess.share_rules()
        for cluster in list(self.clusters):
            cluster.share_rules()

    def flush(self, deadline: float) -> bool:
        return self.children.sync(deadline) and self.multiprocess.flush(deadline)
