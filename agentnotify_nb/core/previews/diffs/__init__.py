"""Diffs: of two texts, a patch, a list of edits, or a file and its new content."""
