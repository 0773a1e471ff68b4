"""A panel's saved record, and keeping it up to date."""
