"""The hook behind `notify(...)`."""

from ..backends.channel import Channel
from ..core.events import AgentEvent, SessionStart
from ..core.notifications import EventFilter, NotificationBackend
from ..core.policy.hooks import SendingHook
from ..core.redaction.secrets import Masker
from ..core.runs.run import current_run
from ..formatting import Formatter
from .dispatcher import Dispatcher


class Notify(SendingHook):
    """Queues a message on some events. Unlike other hooks, it can never end a run."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        events: EventFilter,
        message: str | Formatter | None,
        backend: NotificationBackend | None,
    ) -> None:
        self._dispatcher, self.events, self.backend = dispatcher, events, backend
        self._formatter = (lambda _: message) if isinstance(message, str) else message

    def on_session_start(self, event: SessionStart) -> None:
        if isinstance(self.backend, Channel):  # Open early, to recover dead sessions' events.
            self._dispatcher.outbox.open([self.backend])

    def on_event(self, event: AgentEvent) -> None:
        if self.events.admits(event):
            run = current_run.get()
            masker = run.masker if run else Masker()
            self._dispatcher.send(self.backend, event, masker, self._formatter)
