"""The messages of runs in order, with their calls and decisions, built from events."""
