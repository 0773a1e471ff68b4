"""Testing other rules on recorded calls."""
