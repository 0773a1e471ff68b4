"""Tools as the gate sees them: their arguments, and a person's edits to those."""
