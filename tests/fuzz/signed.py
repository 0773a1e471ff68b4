from agentnotify_nb.inbox import files
from agentnotify_nb.journal.paths import write_whole


def put_signed(path, key, body):
    """Like `files.put`, for any bytes. Another release could write what this one never does."""
    write_whole(path, files._signature(key, path, body) + b"\n" + body)
