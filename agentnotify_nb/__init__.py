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
    flush,
    guard,
    history,
    notify,
    pending,
    replay,
    task,
    unwatch,
    watch,
)
from .core.budgets import Budget
from .core.errors import AgentNotifyError, ConfigError, RunStopped, ToolDenied, Unanswered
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
from .core.hooks import AgentHook, HookChain
from .core.interrupts import Interrupt
from .core.notifications import NotificationBackend
from .core.verdicts import Allow, Block, RequireApproval
from .delivery.backends.apprise import AppriseNotificationBackend
from .delivery.backends.email import EmailNotificationBackend
from .delivery.backends.log import LogNotificationBackend
from .delivery.backends.ntfy import NtfyNotificationBackend
from .delivery.backends.slack import SlackNotificationBackend
from .delivery.backends.terminal import TerminalNotificationBackend
from .delivery.backends.webhook import WebhookNotificationBackend
from .notebook import WidgetNotificationBackend
from .notebook import load_ipython_extension as load_ipython_extension
from .notebook import unload_ipython_extension as unload_ipython_extension

__all__ = [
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
    "RequireApproval",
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
    "flush",
    "guard",
    "history",
    "notify",
    "pending",
    "replay",
    "task",
    "unwatch",
    "watch",
]
