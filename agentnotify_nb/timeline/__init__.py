"""Runs as rows on one time axis, built from redacted events. It needs no notebook."""
