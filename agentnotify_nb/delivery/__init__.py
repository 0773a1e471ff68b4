"""Getting events to people, off the agent's thread."""
