"""What a hook answers to Claude Code."""

from typing import Any

from ..calls import field_of

Output = dict[str, Any]


def specific_of(output: object) -> Output:
    return dict(field_of(output, "hookSpecificOutput") or {})


def output_for(event: str, **fields: Any) -> Output:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}} if fields else {}


def context_of(note: str) -> Output:
    return {"additionalContext": note} if note else {}


def denial(text: str) -> Output:
    return output_for("PreToolUse", permissionDecision="deny", permissionDecisionReason=text)
