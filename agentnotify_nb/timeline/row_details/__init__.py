"""What a row holds beyond its line: its sections, an edit's changes, and their text and HTML."""
