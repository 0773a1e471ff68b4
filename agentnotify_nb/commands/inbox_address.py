"""What `pending` and `doctor` say of where the inbox is."""

from ..inbox import addresses

NO_SERVER = (
    "No Jupyter server is known to show your inbox. Install agentnotify-nb where one runs, and "
    "start it anew, with the same AGENTNOTIFY_HOME if you set that."
)


def sentences() -> list[str]:
    """One for each server that is running."""
    return [f"The inbox is at {addresses.in_words(each)}" for each in addresses.running()]
