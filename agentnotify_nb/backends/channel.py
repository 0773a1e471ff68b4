"""Base classes for channels: backends that reach another machine and send from the journal."""

import asyncio
import hashlib
import math
import os
import random
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, ClassVar, Literal, TypedDict
from urllib.parse import urlsplit

from msgspec import Struct
from typing_extensions import Unpack

from ..core import parsing
from ..core.errors import AgentNotifyError, describe
from ..core.events import AgentEnd, AgentEvent, HumanIntervention
from ..core.notifications import NotificationBackend
from ..core.parsing import Duration, seconds
from ..core.prompts.prompt import Prompt
from ..core.redaction.copies import plain_text, redact
from ..core.redaction.secrets import Masker
from ..core.util.text import one_line, shorten
from ..core.util.threads import complete_future, start_thread
from ..diagnostics import warn
from .base import Events, FilteringBackend, view_for

MAX_PAUSE = 60.0

_random = random.Random()  # A private generator leaves the user's seeded sequence unchanged.
called_by_sender: ContextVar[bool] = ContextVar("agentnotify_routed", default=False)


class DeliveryError(AgentNotifyError):
    """A message was not delivered. The text is "kind (detail). hint", and contains no secret.

    Each `kind` is reported once. A transient error is retried. If some recipients accepted the
    message or rejected it permanently, `remaining` names the others, and `refusal` is the error
    from the recipients that rejected it.
    """

    remaining: tuple[str, ...] | None = None
    refusal: "DeliveryError | None" = None
    retry_after: float | None = None

    def __init__(
        self, kind: str, hint: str = "", detail: object = "", *, is_transient: bool = False
    ) -> None:
        self.cause = one_line(shorten(Masker().mask(f"{kind} ({detail})" if detail else kind), 300))
        super().__init__(f"{self.cause.rstrip('.')}. {hint}".strip())
        self.kind, self.hint, self.detail, self.is_transient = kind, hint, detail, is_transient

    @classmethod
    def of(cls, error: BaseException) -> "DeliveryError":
        """Wrap an unexpected exception. Its kind is its type, as its text may differ each time."""
        fault = cls(describe(error))
        fault.kind = type(error).__name__
        return fault

    def about(self, subject: str, hint: str = "") -> "DeliveryError":
        """A copy of this error, prefixed with the part of the channel that failed."""
        kind, hint = f"{subject}: {self.kind}", hint or self.hint
        return DeliveryError(kind, hint, self.detail, is_transient=self.is_transient)


def combined(faults: Mapping[str, DeliveryError | None]) -> DeliveryError | None:
    """Merge the results for each recipient of a message into one error, or `None` if all got it."""
    later = {name: fault for name, fault in faults.items() if fault and fault.is_transient}
    never = [fault for fault in faults.values() if fault and not fault.is_transient]
    refusal = never[0] if never else None
    if len(causes := dict.fromkeys(fault.cause for fault in never)) > 1:
        refusal = DeliveryError("; ".join(causes), never[0].hint)
    if not later:
        return refusal
    first = next(iter(later.values()))
    first.remaining, first.refusal = tuple(later) if len(later) < len(faults) else None, refusal
    return first


class Message(Struct):
    """A redacted event and its text. `only` limits a retry to the recipients that need it."""

    event: AgentEvent
    text: str
    only: tuple[str, ...] | None = None
    prompt: Prompt | None = None  # The event's prompt, if this process asked it.


class Common(TypedDict, total=False):
    """The keyword arguments that every channel takes."""

    events: Events
    include_arguments: bool
    after: Duration | None
    retry_count: int
    retry_interval: Duration


class ChannelSpec(Struct):
    """The settings of a channel that the delivery code needs. Times are in seconds."""

    kind: str
    destination: str  # An id that is the same in every process and contains no secret.
    label: str
    timeout: float
    after: float
    retry_count: int
    retry_interval: float
    has_own_events: bool
    batch_size: int = 1  # The most messages in one call of `_deliver`.
    batch_from: int = 2  # Batching starts when this many messages are waiting.
    spacing: float = 0.0  # The minimum time between two deliveries.
    digest: float = 0.0  # The time between two digests during a flood. Zero turns digests off.
    has_buttons: bool = False
    edits_messages: bool = False  # Whether it can replace a prompt's message with the outcome.

    def pause_after(self, tries: int) -> float:
        """Wait `retry_interval` for `retry_count` retries, then back off exponentially."""
        pause, beyond = self.retry_interval, tries - self.retry_count
        if beyond > 0:
            pause = max(pause, min(MAX_PAUSE, max(pause, 0.5) * 2 ** min(beyond, 16)))
        return pause * _random.uniform(1, 1.25)


class Channel(FilteringBackend):
    """A subclass sets `_kind`, adjusts `_spec`, adds to `_arguments` and implements `_deliver`.

    Channels are public classes, so every internal member starts with an underscore. Other modules
    use this module's functions instead: `spec_of`, `attempt`, `amends` and `check`.
    `destination` identifies the recipient and is only stored hashed; `display_name` is printed.
    """

    _kind: ClassVar[str]

    def __init__(
        self,
        destination: Sequence[object],
        display_name: str,
        timeout: Duration,
        *,
        events: Events = None,
        include_arguments: bool = True,
        after: Duration | None = None,
        retry_count: int = 3,
        retry_interval: Duration = 1.0,
    ) -> None:
        super().__init__(events=events, include_arguments=include_arguments)
        hashed = hashlib.sha256(repr(tuple(destination)).encode()).hexdigest()[:16]
        self._spec = ChannelSpec(
            self._kind,
            f"{self._kind}-{hashed}",
            f"{self._kind} ({display_name})" if display_name else self._kind,
            seconds("timeout", timeout),
            0.0 if after is None else parsing.pause("after", after),
            parsing.whole("retry_count", retry_count, 0, 100),
            parsing.pause("retry_interval", retry_interval),
            has_own_events=events is not None,
        )
        # As JSON, those that make a channel which sends alike. Events are filtered before that.
        self._arguments: dict[str, Any] = {
            "timeout": self._spec.timeout,
            "events": None if events is None else "all",
            "include_arguments": self._include_arguments,
            "retry_count": self._spec.retry_count,
            "retry_interval": self._spec.retry_interval,
        }
        # The prompts' messages that an outcome will edit, by ticket; `None` after the edit.
        self._posted: dict[str, dict[str, str] | None] = {}

    @abstractmethod
    def _deliver(self, messages: Sequence[Message], timeout: float) -> None:
        """Make one blocking attempt to send. Raises `DeliveryError`."""

    def _amends(self, event: AgentEvent) -> bool:
        """Whether the event edits an earlier message, and so must be sent alongside a digest."""
        return False

    def _check(self, timeout: float) -> None:
        """For `agentnotify test`: check extras such as buttons. Raises `DeliveryError`."""

    def _release(self) -> None:
        """Close any connections. A later delivery reopens them."""

    async def send(self, event: AgentEvent, message: str) -> None:
        """Send one event now, with `retry_count` retries. Raises `AgentNotifyError` on failure."""
        if not called_by_sender.get():
            event, message = redact(event, Masker()), plain_text(message, Masker())
        outgoing = Message(view_for(self, event), message)
        if called_by_sender.get():  # Via a subclass's `send`. The sender does the retries.
            if fault := attempt(self, [outgoing], 1):
                raise fault
            return
        refusal, tries = None, 1
        while fault := await _attempt_on_a_thread(self, outgoing, tries):
            pause = max(self._spec.pause_after(tries), fault.retry_after or 0)
            if not fault.is_transient or tries > self._spec.retry_count or pause > 2 * MAX_PAUSE:
                raise fault
            outgoing.only, refusal = fault.remaining or outgoing.only, fault.refusal or refusal
            await asyncio.sleep(pause)
            tries += 1
        if refusal is not None:
            raise refusal

    async def aclose(self) -> None:
        self._release()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._spec.label}>"


def spec_of(channel: Channel) -> ChannelSpec:
    return channel._spec


def arguments_of(channel: Channel) -> dict[str, Any]:
    return channel._arguments


def posts_of(channel: Channel) -> dict[str, dict[str, str] | None]:
    return channel._posted


def label_of(backend: NotificationBackend, default: str) -> str:
    return backend._spec.label if isinstance(backend, Channel) else default


def amends(channel: Channel, event: AgentEvent) -> bool:
    return channel._amends(event)


def attempt(
    channel: Channel, messages: Sequence[Message], number: int, timeout: float = math.inf
) -> DeliveryError | None:
    """Make one blocking attempt to send. Returns the error, if any, and never raises."""
    fault = None
    try:
        channel._deliver(messages, min(timeout, channel._spec.timeout))
    except DeliveryError as error:
        fault = error.with_traceback(None)
        fault.__context__ = fault.__cause__ = None  # A library's error may contain the secret URL.
    except Exception as error:
        fault = DeliveryError.of(error)
    if os.environ.get("LOG_LEVEL", "").strip().upper() in ("DEBUG", "TRACE"):
        what = f"{messages[0].event.type} {messages[0].event.id}"
        more = f" and {len(messages) - 1} more" if len(messages) > 1 else ""
        warn(f"{channel._spec.label}: attempt {number} at {what}{more}: {fault or 'sent.'}")
    return fault


async def _attempt_on_a_thread(
    channel: Channel, message: Message, number: int
) -> DeliveryError | None:
    """`asyncio.to_thread` would refuse the work once the main thread has returned."""
    result: Future[DeliveryError | None] = Future()
    start_thread("send", complete_future, result, attempt, channel, [message], number)
    return await asyncio.wrap_future(result)


def check(channel: Channel, message: Message) -> DeliveryError | None:
    """Send a test message, then check the channel's other features, such as buttons."""
    try:
        if (fault := attempt(channel, [message], 1)) is None:
            channel._check(channel._spec.timeout)
    except DeliveryError as error:
        return error
    return fault


class ForPeople(Common, total=False):
    dashboard_url: str | None
    digest: Duration | Literal[False]


class PeopleChannel(Channel):
    """A channel that people read. By default it gets prompts, their outcomes and run ends."""

    def __init__(
        self,
        destination: Sequence[object],
        display_name: str,
        timeout: Duration,
        *,
        dashboard_url: str | None = None,
        digest: Duration | Literal[False] = 60.0,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(destination, display_name, timeout, **common)
        is_off = digest is False or str(digest).strip().lower() == "false"
        self._spec.digest = 0.0 if is_off else seconds("digest", digest)
        self._dashboard_url = parsing.url("dashboard_url", dashboard_url) if dashboard_url else None
        self._arguments.update(dashboard_url=self._dashboard_url, digest=self._spec.digest or False)

    def _link_for(self, message: Message) -> str | None:
        """The dashboard URL. The inbox's has the ticket in a query: a login drops a fragment."""
        url, event = self._dashboard_url, message.event
        if url is None or not isinstance(event, HumanIntervention):
            return url
        parts = urlsplit(url)
        if not parts.path.rstrip("/").endswith("/agentnotify"):
            return url
        pairs = parts.query.split("&")
        kept = [pair for pair in pairs if pair.partition("=")[0] not in ("", "prompt")]
        return parts._replace(query="&".join([*kept, f"prompt={event.ticket}"])).geturl()

    def _wants_by_default(self, event: AgentEvent) -> bool:
        if isinstance(event, AgentEnd):
            return event.parent_task_id is None
        return isinstance(event, HumanIntervention)
