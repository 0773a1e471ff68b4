"""The `agentnotify` command."""

import io
import os
import sys
from collections.abc import Sequence

from . import commands
from .commands.context import CommandError, Context
from .diagnostics import warn


def main(arguments: Sequence[str] | None = None) -> int:
    """0 on success, 1 if a check failed, 2 for a mistake in the command or the config."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding, newline = (sys.stdout.encoding, None) if sys.stdout.isatty() else ("utf-8", "")
        sys.stdout.reconfigure(encoding=encoding, errors="replace", newline=newline)
    try:
        return 0 if commands.run(sys.argv[1:] if arguments is None else arguments, Context()) else 1
    except CommandError as error:
        warn(str(error))
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As with `| head`. Flushing stdout at exit would raise it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
