"""A panel's saved record: its layout, and keeping it up to date."""
