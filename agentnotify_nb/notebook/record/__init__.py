"""Keeping a panel's saved record up to date. `saved_record.py` lays it out."""
