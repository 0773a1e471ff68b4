"""What a prompt shows of a call besides its text: highlighting, diffs, tables and previews."""
