"""Events, rules, hooks, prompts and the gate. Nothing here does I/O or knows a framework."""
