"""Logs in to a mail server with a password, or says why the server takes none."""

import base64
import hmac
import re
import smtplib

from ..channel import DeliveryError

_NO_PASSWORD = "the server takes no password"
_INSTEAD = (
    "This channel has no OAuth, and an app password does not help. Use a relay or a mail service "
    "that takes a password or needs none, or the apprise channel: its o365:// is for Microsoft 365."
)
# Microsoft 365's replies. With "REQUIRETLS", 5.7.30 means something else (RFC 8689).
_TURNED_OFF = re.compile(
    r"\b5\.7\.30\b(?!.*REQUIRETLS)|authentication is (disabled|not supported)", re.IGNORECASE
)
_MECHANISMS = ("PLAIN", "LOGIN", "CRAM-MD5")


def password_refusal(code: int, reply: str) -> DeliveryError | None:
    """The error for a reply that refuses any password, whether right or wrong."""
    is_off = code >= 500 and _TURNED_OFF.search(reply)
    return DeliveryError(_NO_PASSWORD, _INSTEAD, reply) if is_off else None


def log_in(client: smtplib.SMTP, user: str, password: str) -> None:
    """Raises `DeliveryError` or `OSError`.

    smtplib's own login takes only ASCII (https://github.com/python/cpython/issues/73936).
    """
    if not (offered := client.esmtp_features.get("auth", "").upper().split()):
        hint = "Remove smtp_password, or check smtp_port."
        raise DeliveryError("login failed", hint, "the server offers no login")
    if not (usable := [name for name in _MECHANISMS if name in offered]):
        raise DeliveryError(_NO_PASSWORD, _INSTEAD, f"it offers only {', '.join(offered)}")
    refusals: list[tuple[int, bytes]] = []
    for mechanism in usable:  # A server may offer one that it cannot use for this account.
        try:
            code, text = _exchange(client, mechanism, user, password)
        except smtplib.SMTPServerDisconnected:
            if refusals:
                break
            raise
        if code in (235, 503):  # 503 says that no login is needed any more.
            return
        refusals.append((code, text))
    # 504 is about the mechanism, so another's reply says more.
    raise smtplib.SMTPAuthenticationError(*min(refusals, key=lambda reply: reply[0] == 504))


def _exchange(client: smtplib.SMTP, mechanism: str, user: str, password: str) -> tuple[int, bytes]:
    if mechanism == "PLAIN":
        login = _encoded(f"\0{user}\0{password}")
        code, text = client.docmd("AUTH", f"PLAIN {login}")
        return client.docmd(login) if code == 334 else (code, text)
    code, text = client.docmd("AUTH", mechanism)
    answers = [user, password]
    if mechanism == "CRAM-MD5" and code == 334:
        proof = hmac.new(password.encode(), base64.b64decode(text), "md5").hexdigest()
        answers = [f"{user} {proof}"]
    for answer in answers:
        if code == 334:
            code, text = client.docmd(_encoded(answer))
    return code, text


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
