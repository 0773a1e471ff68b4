"""Prompts that wait for a person, and the answers and grants that come of them."""
