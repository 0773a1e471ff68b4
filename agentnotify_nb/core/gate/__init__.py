"""Where a tool call is decided and waits. Start with tool_call.py."""
