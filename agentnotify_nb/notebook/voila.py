"""Voila, which runs a notebook's cells itself before any page can answer a prompt."""

import os

FIRST_EXECUTION = (
    "Voila runs the notebook's cells before its page can ask. Make the call from a widget's "
    "callback, such as a button's on_click, decide in code with responder=, or set "
    'unattended="wait" and answer from elsewhere.'
)


def is_host() -> bool:
    return "VOILA_PREHEAT" in os.environ  # "True" or "False", in each kernel that Voila starts.
