"""Show what is watched, what is waiting, and how each channel fares."""

import argparse
from collections.abc import Iterator

from ..core.errors import name_of
from ..core.parsing import duration
from ..core.policy.options import Options
from ..session import Session
from .context import Context
from .grants import in_force


def declare(parser: argparse.ArgumentParser) -> None:
    """This command takes no arguments."""


def run(args: argparse.Namespace, context: Context) -> bool:
    assert context.session is not None
    for line in _status(context.session):
        context.line(line)
    return True


def _status(session: Session) -> Iterator[str]:
    yield f"Prompts appear {session.frontend.prompt_location().text}."
    yield from filter(None, [session.sources.fault, *session.sources.settings.faults])
    if settings := _settings(session.scope.options):
        yield f"For every agent: {settings}"
    scopes = sorted((adapter.scope for adapter in session.watched), key=lambda s: s.name or "")
    for scope in scopes:
        yield f"Watching {scope.name}: {_settings(scope.options) or 'no rules'}"
    for cluster in list(session.links.clusters):
        yield f"Watching a Dask cluster: {_settings(cluster.scope.options) or 'no rules'}"
    if not (scopes or session.links.clusters):
        yield "No agent is watched. Try: %agentnotify watch NAME --ask 'delete_*'"
    if project := session.grants.storage.project:
        yield f"Project grants are on, for {project}."
    if session.dispatcher.outbox.wants_watchdog:
        yield "The watchdog is on: a kill during a run is reported to the channels."
    if limit := session.long_cells.limit:
        yield f"A cell that takes {duration(limit)} is reported as a task."
    yield from (f"Always allowed, {grant.number}: {grant}" for grant in in_force(session))
    for prompt in list(session.prompts):
        yield f"Waiting: {prompt.interrupt!r}"
    for worker in session.dispatcher.workers:
        counts = f"{worker.sent} sent, {worker.waiting} waiting, {worker.failed} failed"
        dropped = f", {worker.dropped} dropped" if worker.dropped else ""
        cause = f"; last cause: {worker.last_cause}" if worker.last_cause else ""
        yield f"{worker.label}: {counts}{dropped}{cause}"
    if fault := session.dispatcher.outbox.journal.fault:
        yield f"The journal could not be written: {fault}"


def _settings(options: Options) -> str:
    parts = [rule.label for rule in options.rules]
    for name in ("otherwise", "unattended"):
        if value := getattr(options, name):
            parts.append(f'{name}="{value}"')
    if options.ask_timeout:
        parts.append(f"ask_timeout={options.ask_timeout:g}")
    if options.budget:
        parts.append(repr(options.budget))
    if options.hooks:
        parts.append(f"hooks: {len(options.hooks)}")
    if options.responder:
        parts.append(f"responder={name_of(options.responder)}")
    return ", ".join(parts)
