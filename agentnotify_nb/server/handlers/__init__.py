"""The inbox's page and its JSON routes. Jupyter checks the login, and XSRF on all but a GET."""

from typing import Any

from jupyter_server.utils import url_path_join

from ...backends import BACKENDS
from ...backends.channel import Channel
from ...journal.paths import SESSION
from .channels import ChannelTest
from .grants import Grants, OneGrant
from .page import INBOX_FILES, PANEL_FILES, Page, Static
from .prompts import CallViews, ClosedPrompt, GrantChoices, OnePrompt, Prompts
from .runs import History, OneRun, Runs


def routes(base_url: str) -> list[tuple[Any, ...]]:
    root = url_path_join(base_url, "agentnotify")
    kinds = "|".join(name for name, kind in BACKENDS.items() if issubclass(kind, Channel))
    return [
        (f"{root}/?", Page),
        (f"{root}/static/inbox/(.*)", Static, {"path": INBOX_FILES}),
        (f"{root}/static/panel/(.*)", Static, {"path": PANEL_FILES}),
        (f"{root}/api/v1/prompts/?", Prompts),
        (f"{root}/api/v1/prompts/([^/]+)", OnePrompt),
        (f"{root}/api/v1/prompts/([^/]+)/choices", GrantChoices),
        (f"{root}/api/v1/prompts/([^/]+)/views", CallViews),
        (f"{root}/api/v1/prompts/([^/]+)/record", ClosedPrompt),
        (f"{root}/api/v1/grants/?", Grants),
        (f"{root}/api/v1/grants/([^/]+)", OneGrant),
        (f"{root}/api/v1/runs/?", Runs),
        (f"{root}/api/v1/history/?", History),
        (f"{root}/api/v1/history/({SESSION})", OneRun),
        (f"{root}/api/v1/({kinds})/test", ChannelTest),
    ]
