"""The email backend. Each message has a text part and an HTML part."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from typing_extensions import Unpack

from ..core import parsing
from ..core.errors import ConfigError
from ..core.parsing import Duration, as_list
from ..core.redaction.secrets import keep_secret
from ..core.util.text import count, shorten
from .channel import ForPeople, Message, PeopleChannel
from .rendering import NOT_WHOLE, RenderedMessage, labelled, render

_ADDRESS = r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9.-]+"
_COLOURS = {"info": "#1976d2", "success": "#2e7d32", "warning": "#ef6c00", "error": "#c62828"}


class EmailNotificationBackend(PeopleChannel):
    """Sends mail over TLS on port 465, over STARTTLS with `use_tls`, or else to a plain relay.

    `implicit_tls` is for a TLS port other than 465. It also takes `events`, `include_arguments`,
    `dashboard_url`, `retry_count` and `retry_interval`.
    """

    _kind = "email"

    def __init__(
        self,
        smtp_host: str,
        smtp_port: int = 587,
        *,
        to_emails: str | Iterable[str],
        smtp_user: str | None = None,
        smtp_password: str | None = None,
        use_tls: bool = True,
        implicit_tls: bool | None = None,
        from_name: str = "agentnotify",
        from_email: str | None = None,
        timeout: Duration = 30.0,
        **common: Unpack[ForPeople],
    ) -> None:
        from .smtp.server import MailServer, Security

        host, port = _host(smtp_host), parsing.whole("smtp_port", smtp_port, 1, 65535)
        user = parsing.optional("smtp_user", smtp_user)
        password = parsing.optional("smtp_password", smtp_password, strip=False)
        starts_tls = parsing.flag("use_tls", use_tls)
        is_tls = port == 465 if implicit_tls is None else parsing.flag("implicit_tls", implicit_tls)
        security: Security = "implicit" if is_tls else "starttls" if starts_tls else "none"
        self._server = MailServer(host, port, security, user, password)
        if password is not None and security == "none":
            raise ConfigError(
                "smtp_password would be sent in clear. Set use_tls true, use smtp_port 465, or "
                "remove the password for a relay that needs none."
            )
        if password is not None and user is None:
            raise ConfigError("smtp_password needs smtp_user.")
        if not (from_email or "@" in (user or "")):
            raise ConfigError("from_email is needed, unless smtp_user is an address.")
        self._sender, *others = _addresses("from_email", from_email or user)
        if others:
            raise ConfigError("from_email takes one address.")
        self._name = parsing.optional("from_name", from_name) or "agentnotify"
        self._recipients = _addresses("to_emails", to_emails)
        display_name = f"{count(len(self._recipients), 'recipient')} via {host}"
        super().__init__([host, port, *sorted(self._recipients)], display_name, timeout, **common)
        self._arguments.update(smtp_host=host, smtp_port=port, to_emails=self._recipients)
        self._arguments.update(smtp_user=user, smtp_password=password, use_tls=starts_tls)
        self._arguments.update(implicit_tls=is_tls, from_name=self._name, from_email=self._sender)
        keep_secret(password)

    def _deliver(self, messages: Sequence[Message], timeout: float) -> None:
        (message,) = messages
        recipients = message.only or self._recipients
        self._server.send(self._sender, recipients, self._compose(message), timeout)

    def _compose(self, message: Message) -> bytes:
        from email import policy
        from email.headerregistry import Address
        from email.message import EmailMessage
        from email.utils import formatdate

        rendered, event = render(message), message.event
        rows = [
            ("Event", event.type),
            *rendered.origin,
            *rendered.details(),
            ("Time", rendered.when),
        ]
        rows += rendered.arguments
        rows += [] if rendered.is_whole else [("Note", NOT_WHOLE)]
        url = self._link_for(message)
        mail = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
        mail["Subject"] = _header(f"[{self._name}] {shorten(rendered.title, 200)}")
        user, _, domain = self._sender.rpartition("@")
        mail["From"] = Address(_header(self._name), user, domain)
        mail["To"] = ", ".join(self._recipients)
        mail["Date"] = formatdate(event.timestamp.timestamp(), usegmt=True)
        # The id is the same on every retry, so that a mailbox shows only one copy.
        mail["Message-ID"] = f"<{re.sub(r'[^A-Za-z0-9_]', '_', event.id)}@{domain}>"
        mail["Auto-Submitted"] = "auto-generated"
        link = [f"\nOpen: {url}"] if url else []
        mail.set_content("\n".join([f"{rendered.message}\n", *(labelled(*r) for r in rows), *link]))
        mail.add_alternative(_html(rendered, rows, url), subtype="html")
        return mail.as_bytes()


def _header(text: str) -> str:
    # Python decodes `=?...?=` in a header, and may write out a line break that was encoded in it,
    # which injects a header (https://github.com/python/cpython/pull/122233).
    return " ".join(text.split()).replace("=?", "= ?")


def _html(rendered: RenderedMessage, rows: Sequence[tuple[str, str]], link: str | None) -> str:
    wrap = "white-space:pre-wrap;overflow-wrap:anywhere"
    cells = "\n".join(
        f'<tr><th style="text-align:left;vertical-align:top;padding:3px 16px 3px 0">{escape(name)}'
        f'</th><td style="padding:3px 0;{wrap}">{escape(value)}</td></tr>'
        for name, value in rows
    )
    bar = f"padding-left:10px;border-left:4px solid {_COLOURS[rendered.level]}"
    button = f'<p><a href="{escape(link)}">Open the dashboard</a></p>\n' if link else ""
    return (
        '<!doctype html>\n<html><body style="font:15px/1.4 system-ui,sans-serif">\n'
        f'<h2 style="font-size:18px;{bar}">'
        f'{escape(rendered.title)}</h2>\n<p style="{wrap}">{escape(rendered.message)}</p>\n'
        f'<table style="border-collapse:collapse">\n{cells}\n</table>\n{button}</body></html>\n'
    )


def _host(value: object) -> str:
    host = parsing.text("smtp_host", value)
    if re.search(r"[\s/@]", host) or host.count(":") == 1:
        raise ConfigError("smtp_host takes the host's name alone. The port goes in smtp_port.")
    return host


def _addresses(key: str, value: object) -> list[str]:
    """Parse addresses separated by commas or semicolons, with or without display names."""
    found = []
    for item in as_list(value):
        unquoted = re.sub(r'"[^"]*"', "", parsing.text(key, item))
        for part in filter(None, map(str.strip, re.split(r"[,;]", unquoted))):
            match = re.fullmatch(rf"({_ADDRESS})|[^<>@]*<({_ADDRESS})>", part)
            if match is None:
                raise ConfigError(
                    f"{key} has something that is not an ASCII address such as ops@example.com. "
                    "Put commas between several."
                )
            found.append(match[1] or match[2])
    if not found:
        raise ConfigError(f"{key} needs an address.")
    return list(dict.fromkeys(found))
