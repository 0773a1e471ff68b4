"""The user's options, rules, hooks and budgets, and what they say about a call."""
