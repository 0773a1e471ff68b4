"""The Slack backend, which posts through an incoming webhook or as an app with buttons."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from typing_extensions import Unpack

from ..core import parsing
from ..core.errors import ConfigError
from ..core.events import AgentEvent, HumanIntervention, InterventionResolved
from ..core.parsing import Duration
from ..core.prompts.buttons import Button, issue_buttons
from ..core.redaction.secrets import keep_secret
from . import slack_blocks
from .channel import DeliveryError, ForPeople, Message, PeopleChannel
from .network.deadline import Deadline
from .network.http import HttpClient, Response, keep_url_secret
from .rendering import render
from .slack_app import SlackApp

_SPACING = 1.0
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

    Give `webhook_url`; or, for buttons that `approvers` can press, `bot_token`, `app_token` and
    `channel`. Of webhooks, only legacy ones honour `channel`, `username`, `icon_emoji` and
    `icon_url`. It also takes the arguments that all channels do.
    """

    _kind = "slack"

    def __init__(
        self,
        webhook_url: str | None = None,
        channel: str | None = None,
        username: str | None = None,
        icon_emoji: str | None = None,
        icon_url: str | None = None,
        timeout: Duration = 10.0,
        *,
        bot_token: str | None = None,
        app_token: str | None = None,
        approvers: str | Iterable[str] | None = None,
        api_url: str = "https://slack.com/api",
        **common: Unpack[ForPeople],
    ) -> None:
        given = {"channel": channel, "username": username, "icon_emoji": icon_emoji}
        checked = {key: parsing.optional(key, value) for key, value in given.items()}
        checked["icon_url"] = parsing.url("icon_url", icon_url) if icon_url else None
        self._overrides = {key: value for key, value in checked.items() if value is not None}
        self._app: SlackApp | None = None
        if bot_token or app_token or approvers:
            self._app = _app(api_url, bot_token, app_token, approvers, checked["channel"])
            secret, login = str(bot_token).strip(), self._app.arguments
        else:
            self._http = HttpClient(secret := _webhook(webhook_url))
            login = {"webhook_url": secret}
        super().__init__([secret, checked["channel"]], checked["channel"] or "", timeout, **common)
        self._arguments.update(self._overrides, **login)
        self._spec.batch_size, self._spec.spacing = slack_blocks.MAX_MERGED, _SPACING
        self._spec.has_buttons = self._spec.edits_messages = self._app is not None

    def _deliver(self, messages: Sequence[Message], timeout: float) -> None:
        if self._app is not None:
            self._deliver_by(self._app, messages, Deadline(timeout))
            return
        reply = self._http.post(msgspec.json.encode(self._body(messages)), {}, Deadline(timeout))
        if not 200 <= reply.status < 300:
            raise _fault(reply)

    def _body(self, messages: Sequence[Message], buttons: Sequence[Button] = ()) -> dict[str, Any]:
        renderings, link = list(map(render, messages)), self._link_for(messages[0])
        return {**slack_blocks.message_of(renderings, link, buttons), **self._overrides}

    def _deliver_by(self, app: SlackApp, messages: Sequence[Message], deadline: Deadline) -> None:
        to_post = [message for message in messages if not self._update(app, message, deadline)]
        if to_post:
            buttons = self._buttons(app, to_post[0], deadline) if len(to_post) == 1 else []
            posted = app.call("chat.postMessage", self._body(to_post, buttons), deadline)
            if isinstance(event := to_post[0].event, HumanIntervention):
                self._posted[event.ticket] = {"channel": posted["channel"], "ts": posted["ts"]}
        for message in messages:
            if isinstance(message.event, InterventionResolved):
                self._posted.pop(message.event.ticket, None)

    def _buttons(self, app: SlackApp, message: Message, deadline: Deadline) -> list[Button]:
        if (prompt := message.prompt) is None or prompt.answer is not None:
            return []
        app.connect_for(prompt, deadline)
        rendered = render(message)
        return issue_buttons(
            prompt,
            "slack",
            is_whole=slack_blocks.shows_whole(rendered),
            most=slack_blocks.MAX_BUTTONS,
            labels=rendered.button_labels(slack_blocks.fits_a_button)[0],
            approvers=app.approvers,
        )

    def _amends(self, event: AgentEvent) -> bool:
        return isinstance(event, InterventionResolved) and event.ticket in self._posted

    def _update(self, app: SlackApp, message: Message, deadline: Deadline) -> bool:
        """If `message` is the outcome of a posted prompt, edit that post and return True."""
        event = message.event
        if not isinstance(event, InterventionResolved) or event.ticket not in self._posted:
            return False
        if (posted := self._posted[event.ticket]) is not None:
            body = slack_blocks.message_of([render(message)], self._dashboard_url)
            try:
                app.call("chat.update", {**body, **posted}, deadline)
            except DeliveryError as fault:
                if fault.is_transient:
                    raise
                return False  # The post was deleted.
            self._posted[event.ticket] = None
        return True

    def _check(self, timeout: float) -> None:
        if self._app is not None:
            self._app.check(timeout)

    def _release(self) -> None:
        (self._app or self._http).close()


def _webhook(given: object) -> str:
    if not given:
        raise ConfigError("it needs webhook_url; or bot_token, app_token, channel and approvers.")
    url = parsing.url("webhook_url", given)
    if "slack.com/triggers/" in url or "slack.com/workflows/" in url:
        raise ConfigError(
            "webhook_url is a Workflow Builder link, which takes no messages. "
            "Use an app's incoming webhook, whose URL has /services/ in it."
        )
    keep_url_secret(url)
    return url


def _app(url: str, bot: object, app: object, approvers: object, channel: str | None) -> SlackApp:
    given = {"bot_token": bot, "app_token": app, "channel": channel, "approvers": approvers}
    if missing := [key for key, value in given.items() if not value]:
        raise ConfigError(f"Slack's buttons also need {' and '.join(missing)}.")
    bot, app = parsing.text("bot_token", bot), parsing.text("app_token", app)
    keep_secret(bot, app)
    if not (bot.startswith("xox") and app.startswith("xapp-") and repr(bot + app).isascii()):
        raise ConfigError("bot_token begins with xoxb-, and app_token with xapp-. Copy them again.")
    users = [parsing.text("approvers", each) for each in parsing.names(approvers)]
    if not users or not all(re.fullmatch(r"[UW][A-Z0-9]+", user) for user in users):
        raise ConfigError(
            "approvers takes member ids such as U012AB3CD, since anyone can change their name. "
            'Use "Copy member ID" on a profile.'
        )
    return SlackApp(parsing.url("api_url", url), bot, app, users)


def _fault(reply: Response) -> DeliveryError:
    code = reply.text.strip()
    if code in _ERRORS:
        return DeliveryError(*_ERRORS[code], f"{code}, HTTP {reply.status}")
    if reply.status in (302, 403, 404):  # Slack redirects an unknown webhook path to its site.
        return DeliveryError(*_INVALID, f"HTTP {reply.status}")
    if reply.status == 400 and code.isidentifier():
        return DeliveryError("the message was refused", "", f"{code}, HTTP 400")
    return reply.fault()
