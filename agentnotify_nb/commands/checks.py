"""Send a real test message to each channel, and say what went wrong."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..backends import BACKENDS
from ..backends.channel import Channel, Message, check, label_of, spec_of
from ..core.errors import describe, suggest
from ..core.events import Notice
from ..core.notifications import NotificationBackend
from ..core.util.steps import call, run_sync
from .context import CommandError, Context

_TEXT = "This is a test message from agentnotify."


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("channel", nargs="?", help=f"{', '.join(BACKENDS)}; by default, all")
    parser.add_argument("--config", type=Path, metavar="FILE", help="in place of the usual file")


def run(args: argparse.Namespace, context: Context) -> bool:
    kind = args.channel and args.channel.lower()
    if kind and kind not in BACKENDS:
        raise CommandError(f"There is no channel {kind!r}.{suggest(kind, BACKENDS)}")
    settings = context.settings(args.config)
    found = dict.fromkeys(settings.backends)
    if context.session is not None and args.config is None:
        in_code = context.session.dispatcher.channels
        found.update(dict.fromkeys((spec_of(channel).kind, channel) for channel in in_code))
    chosen = [(name, backend) for name, backend in found if kind in (None, name)]
    faults = [text for name, text in settings.broken if kind in (None, name)]
    if not chosen and not faults:
        where = settings.source_name or "Write .agent/config.json, or set AGENTNOTIFY_CONFIG"
        what = f"No {kind} channel" if kind else "No channel"
        raise CommandError(f"{what} is on{' in' if settings.source_name else '.'} {where}.")
    for fault in faults:
        context.line(f"FAILED  {fault}")
    with ThreadPoolExecutor() as pool:
        results = pool.map(send_test, (backend for _, backend in chosen))
        for (name, backend), cause in zip(chosen, results, strict=True):
            label = label_of(backend, name)
            context.line(f"FAILED  {label}: {cause}" if cause else f"ok      {label}: sent")
            faults += filter(None, [cause])
    return not faults


def send_test(backend: NotificationBackend) -> str | None:
    """Send a test message, with no retry. On failure, returns the cause and a hint."""
    event = Notice(text=_TEXT, agent="agentnotify")
    if isinstance(backend, Channel):
        fault = check(backend, Message(event, _TEXT))
        return " ".join(map(str, filter(None, [fault.refusal, fault]))) if fault else None
    try:
        run_sync(call(backend.send, event, _TEXT))
    except Exception as error:
        return describe(error)
    return None
