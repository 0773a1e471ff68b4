"""Settings from a file or a dict: process-wide options, and channels."""
