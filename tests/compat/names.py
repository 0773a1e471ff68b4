"""Names of release 0.1.0 that no signature shows."""

import agentnotify_nb as an

# A value for each option of `watch`, `guard` and `configure`.
OPTION_VALUES = {
    "block": lambda call: False,
    "ask": [lambda call: False],
    "allow": "re*",
    "otherwise": "ask",
    "hooks": an.AgentHook(),
    "ask_timeout": "1h 30m",
    "unattended": "wait",
    "responder": lambda interrupt: None,
    "budget": an.Budget(tokens=1000),
    "loop_alarm": 3,
    "stall_alarm": False,
    "notifications": True,
    "notification_events": [an.AgentError, "task_failed"],
    "notification_formatter": str,
    "name": "tidy",
}
PROMPT_KEYS = {
    *("ticket", "name", "agent", "tool_name", "arguments", "reason", "choices", "asked"),
    *("remaining", "session_id"),
}
