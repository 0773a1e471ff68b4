"""The Apprise backend, for the services that have no backend of their own."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from typing_extensions import Unpack

from ..core import parsing
from ..core.errors import ConfigError
from ..core.parsing import Duration, as_list
from ..core.redaction.secrets import keep_secret
from .apprise_text import title_and_body
from .channel import DeliveryError, ForPeople, Message, PeopleChannel, combined
from .network.deadline import Cutoff, Deadline
from .network.http import Response, network_fault, suppress_logs
from .rendering import render

_TYPES = {"error": "failure"}


class AppriseNotificationBackend(PeopleChannel):
    """Notifies each of `urls`, in Apprise's notation. Needs the `apprise` extra.

    It also takes `events`, `include_arguments`, `dashboard_url`, `retry_count` and
    `retry_interval`.
    """

    _kind = "apprise"

    def __init__(
        self, urls: str | Iterable[str], timeout: Duration = 10.0, **common: Unpack[ForPeople]
    ) -> None:
        given = [parsing.text("urls", url) for url in as_list(urls)]
        if not given:
            raise ConfigError("urls is empty. Give at least one Apprise URL.")
        self._services = {}
        for number, url in enumerate(given, 1):
            self._services[hashlib.sha256(url.encode()).hexdigest()[:8]] = _load(url, number)
        names = ", ".join(str(each[0].service_name) for each in self._services.values())
        super().__init__(sorted(given), names, timeout, **common)
        self._arguments.update(urls=given)
        for url in given:
            login = re.search(r"://[^/:@]*:([^/@]+)@", url)
            keep_secret(url, login and login[1], *re.findall(r"[\w-]{20,}", url))

    def _deliver(self, messages: Sequence[Message], timeout: float) -> None:
        (message,) = messages
        names = [name for name in self._services if message.only is None or name in message.only]
        tried = {name: self._notify(self._services[name], message, timeout) for name in names}
        if fault := combined(tried):
            raise fault

    def _notify(self, sender: Any, message: Message, timeout: float) -> DeliveryError | None:
        service, rendered = sender[0], render(message)
        service.socket_connect_timeout = service.socket_read_timeout = timeout
        title, body = title_and_body(service, rendered, self._link_for(message))
        kind = _TYPES.get(rendered.level, rendered.level)
        # Apprise sends to a URL's recipients in turn, with a pause between them.
        others = max(len(service) - 1, 0)
        deadline = Deadline(timeout + others * (timeout + service.request_rate_per_sec))
        with suppress_logs() as warnings, Cutoff(deadline) as cutoff, cutoff.watching_new_sockets():
            is_sent = sender.notify(body=body, title=title, notify_type=kind, body_format="text")
        # After a cut, Apprise may take half of a reply for all of it.
        if cutoff.has_cut or (deadline.has_passed and not is_sent):
            return network_fault(TimeoutError(), "the URL").about(service.service_name)
        if is_sent:
            return None
        # Apprise reports the cause only in its log, which may contain the secret URL.
        logged = " ".join(record.getMessage() for record in warnings)
        if status := re.search(r"error=([1-5]\d\d)\b", logged):
            return Response(int(status[1]), "", None).fault().about(service.service_name)
        cause = "connection failed" if "onnection error" in logged else "sending failed"
        hint = "Try the URL with: apprise -vv -b test URL"
        return DeliveryError(f"{service.service_name}: {cause}", hint, is_transient=True)


def _load(url: str, number: int) -> Any:
    try:
        import apprise
    except ImportError:
        hint = "Install it with: pip install apprise"
        raise ConfigError(f"The apprise channel needs Apprise. {hint}") from None
    # Either default would make Apprise send from a thread pool, which is shut down at exit.
    sender = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False, service_timeout=0))
    with suppress_logs():
        is_one = sender.add(url) and len(sender) == 1
    if not is_one:
        raise ConfigError(
            f"urls: Apprise cannot read URL number {number}. Check it against Apprise's list of "
            "services, and give several as a list."
        )
    return sender
