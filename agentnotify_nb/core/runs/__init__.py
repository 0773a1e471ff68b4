"""Runs and tasks: their totals, their alarms, and Pause and Stop."""
