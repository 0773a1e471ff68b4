"""The built-in backends that need no notebook. Each imports its libraries on first use."""

from ..core.notifications import NotificationBackend
from .apprise import AppriseNotificationBackend
from .email import EmailNotificationBackend
from .log import LogNotificationBackend
from .ntfy import NtfyNotificationBackend
from .slack import SlackNotificationBackend
from .terminal import TerminalNotificationBackend
from .webhook import WebhookNotificationBackend

# Keyed by the name of the backend's section in a config file.
BACKENDS: dict[str, type[NotificationBackend]] = {
    "webhook": WebhookNotificationBackend,
    "slack": SlackNotificationBackend,
    "email": EmailNotificationBackend,
    "ntfy": NtfyNotificationBackend,
    "apprise": AppriseNotificationBackend,
    "terminal": TerminalNotificationBackend,
    "log": LogNotificationBackend,
}
