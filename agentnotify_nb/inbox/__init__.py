"""Answers from elsewhere. Only the process that asked ever accepts one."""
