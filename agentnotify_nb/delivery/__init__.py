"""Delivers events to backends on background threads, so that the agent never waits."""
