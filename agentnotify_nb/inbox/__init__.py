"""Answering prompts from other processes. Only the process that asked can accept an answer."""
