"""Slack, through an incoming webhook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from ...core.errors import ConfigError
from ...core.options import Duration
from .. import arguments
from ..briefs import brief_of
from ..channels import ForPeople, Letter, PeopleChannel, Undelivered
from ..http import Poster, Reply, keep_url_secret
from . import slack_blocks

if TYPE_CHECKING:
    from typing_extensions import Unpack

_INVALID = ("invalid webhook", "Copy webhook_url again from the app's Incoming Webhooks page.")
_FORBIDDEN = ("posting there is forbidden", "Ask the workspace's admin, or pick another channel.")
_ERRORS = {
    **dict.fromkeys(("invalid_token", "no_service", "no_service_id", "no_team"), _INVALID),
    **dict.fromkeys(("no_active_hooks", "team_disabled"), _INVALID),
    **dict.fromkeys(("action_prohibited", "posting_to_general_channel_denied"), _FORBIDDEN),
    "channel_not_found": ("channel not found", "Check channel, or make a webhook for another."),
    "user_not_found": ("channel not found", "Check channel: no user has that name."),
    "channel_is_archived": ("the channel is archived", "Make a webhook for another channel."),
}


class SlackNotificationBackend(PeopleChannel):
    """Posts to Slack at most once a second, merging what has come meanwhile.

    Only legacy webhooks honour `channel`, `username`, `icon_emoji` and `icon_url`. It also takes
    `events`, `include_arguments`, `dashboard_url`, `retry_count` and `retry_interval`.
    """

    _kind = "slack"
    _batch_size = slack_blocks.MOST_MERGED
    _spacing = 1.0

    def __init__(
        self,
        webhook_url: str,
        channel: str | None = None,
        username: str | None = None,
        icon_emoji: str | None = None,
        icon_url: str | None = None,
        timeout: Duration = 10.0,
        **common: "Unpack[ForPeople]",
    ) -> None:
        url = arguments.url("webhook_url", webhook_url)
        if "slack.com/triggers/" in url or "slack.com/workflows/" in url:
            raise ConfigError(
                "webhook_url is a Workflow Builder link, which takes no messages. "
                "Use an app's incoming webhook, whose URL has /services/ in it."
            )
        given = {"channel": channel, "username": username, "icon_emoji": icon_emoji}
        checked = {key: arguments.optional(key, value) for key, value in given.items()}
        checked["icon_url"] = arguments.url("icon_url", icon_url) if icon_url else None
        self._overrides = {key: value for key, value in checked.items() if value is not None}
        super().__init__([url, checked["channel"]], checked["channel"] or "", timeout, **common)
        self._poster = Poster(url)
        keep_url_secret(url)

    def _deliver(self, letters: Sequence[Letter], timeout: float) -> None:
        message = slack_blocks.message_of(list(map(brief_of, letters)), self._dashboard_url)
        reply = self._poster.post(msgspec.json.encode({**message, **self._overrides}), {}, timeout)
        if not 200 <= reply.status < 300:
            raise _fault(reply)

    def _release(self) -> None:
        self._poster.close()


def _fault(reply: Reply) -> Undelivered:
    word = reply.text.strip()
    if word in _ERRORS:
        cause, mend = _ERRORS[word]
        return Undelivered(f"{cause} ({word}, HTTP {reply.status})", mend)
    if reply.status in (302, 403, 404):  # Slack redirects a path that is no webhook to its site.
        return Undelivered(f"{_INVALID[0]} (HTTP {reply.status})", _INVALID[1])
    if reply.status == 400 and word.isidentifier():
        return Undelivered(f"the message was refused ({word}, HTTP 400)")
    return reply.fault()
