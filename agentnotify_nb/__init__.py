"""See what an AI agent does in a notebook cell, and approve its tool calls while the cell runs.

%load_ext agentnotify_nb
import agentnotify_nb as an

an.watch(agent, ask="delete_*", block="drop_table")
agent("Tidy the exports folder")
"""

from .api import (
    ask,
    ask_async,
    configure,
    emit,
    explain,
    flush,
    guard,
    history,
    notify,
    pending,
    replay,
    task,
    tool_call,
    unwatch,
    watch,
)
from .backends.apprise import AppriseNotificationBackend
from .backends.email import EmailNotificationBackend
from .backends.log import LogNotificationBackend
from .backends.ntfy import NtfyNotificationBackend
from .backends.slack import SlackNotificationBackend
from .backends.terminal import TerminalNotificationBackend
from .backends.webhook import WebhookNotificationBackend
from .core.errors import (
    AgentNotifyError,
    ConfigError,
    Responded,
    RunStopped,
    ToolDenied,
    Unanswered,
)
from .core.events import (
    AgentEnd,
    AgentError,
    AgentEvent,
    AgentInitialized,
    AgentStalled,
    AgentStart,
    GenerationEnd,
    GenerationStart,
    HumanIntervention,
    InterventionResolved,
    MessageAdded,
    Notice,
    SessionEnd,
    SessionStart,
    ToolEnd,
    ToolStart,
)
from .core.notifications import NotificationBackend
from .core.policy.budgets import Budget
from .core.policy.hooks import AgentHook, Allow, Block, HookChain, Replace, RequireApproval
from .core.previews.diff import Diff
from .core.prompts.grants import EXACT_CALL
from .core.prompts.prompt import Interrupt
from .notebook import attach_if_in_marimo as _attach_if_in_marimo
from .notebook import load_ipython_extension as load_ipython_extension
from .notebook import unload_ipython_extension as unload_ipython_extension
from .notebook.backend import WidgetNotificationBackend

__all__ = [
    "EXACT_CALL",
    "AgentEnd",
    "AgentError",
    "AgentEvent",
    "AgentHook",
    "AgentInitialized",
    "AgentNotifyError",
    "AgentStalled",
    "AgentStart",
    "Allow",
    "AppriseNotificationBackend",
    "Block",
    "Budget",
    "ConfigError",
    "Diff",
    "EmailNotificationBackend",
    "GenerationEnd",
    "GenerationStart",
    "HookChain",
    "HumanIntervention",
    "Interrupt",
    "InterventionResolved",
    "LogNotificationBackend",
    "MessageAdded",
    "Notice",
    "NotificationBackend",
    "NtfyNotificationBackend",
    "Replace",
    "RequireApproval",
    "Responded",
    "RunStopped",
    "SessionEnd",
    "SessionStart",
    "SlackNotificationBackend",
    "TerminalNotificationBackend",
    "ToolDenied",
    "ToolEnd",
    "ToolStart",
    "Unanswered",
    "WebhookNotificationBackend",
    "WidgetNotificationBackend",
    "ask",
    "ask_async",
    "configure",
    "emit",
    "explain",
    "flush",
    "guard",
    "history",
    "notify",
    "pending",
    "replay",
    "task",
    "tool_call",
    "unwatch",
    "watch",
]

_attach_if_in_marimo()

for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__  # So that it prints as `agentnotify_nb.ToolDenied`.
