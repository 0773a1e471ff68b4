"""The user's options, rules, hooks and budgets, and evaluating a call against them."""
