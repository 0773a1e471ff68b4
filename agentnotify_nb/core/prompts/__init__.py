"""Prompts that wait for a person, their answers, and "Always allow" grants."""
