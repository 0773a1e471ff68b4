"""Check the kernel, the widgets, the config, the journal, the inbox and grants. Sends nothing."""

import argparse
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal

from ..config.settings import Settings, take_away, take_project_grants
from ..core.errors import ConfigError, cause_of
from ..core.origin import hub_user
from ..core.prompts.grants import GRANT_ID
from ..core.util.text import count
from ..grants.project import ProjectFiles, find_project
from ..journal import recovery
from ..journal.hub_users import is_shared
from ..journal.paths import Home, names_in
from . import inbox_address
from .context import Context, home_of

Finding = tuple[Literal["ok", "note", "FAILED"], str]

_LOW_DISK_BYTES = 50_000_000
# The package that provides each JupyterLab extension.
_PACKAGES = {"anywidget": "anywidget", "@jupyter-widgets/jupyterlab-manager": "jupyterlab-widgets"}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="in place of the usual file")


def run(args: argparse.Namespace, context: Context) -> bool:
    findings = [*_kernel(context), *_widgets()]
    try:
        settings = context.settings(args.config)
        findings += _config(settings)
    except ConfigError as error:
        settings = Settings()
        findings.append(("FAILED", f"config: {error}"))
    findings += _journal(context, settings)
    findings += [_watchdog(context, settings), *_hub(), *_inbox()]
    findings += [_project_grants(context, settings), *_damaged_grants()]
    for state, text in findings:
        context.line(f"{state:8}{text}")
    return all(state != "FAILED" for state, _ in findings)


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _kernel(context: Context) -> Iterator[Finding]:
    version = _version("ipykernel")
    about = f"kernel: Python {platform.python_version()}, ipykernel {version or 'not installed'}"
    number = tuple(map(int, re.findall(r"\d+", version or "")[:2]))
    if version is None:
        yield "note", f"{about}. Scripts and marimo work; for Jupyter: pip install ipykernel"
    elif number < (6, 17) or number == (7, 0):
        yield "FAILED", f"{about}, which cannot take a click. Run: pip install -U ipykernel"
    else:
        yield "ok", about
    if marimo := _version("marimo"):
        yield "ok", f"kernel: marimo {marimo} is installed"
    if context.session is not None:
        where = context.session.frontend.prompt_location()
        yield "ok" if where.is_usual else "note", f"kernel: prompts appear {where.text}"


def _widgets() -> Iterator[Finding]:
    versions = {name: _version(name) for name in ("anywidget", "ipywidgets")}
    if missing := [name for name, version in versions.items() if version is None]:
        yield "FAILED", f"widgets: not installed. Run: pip install {' '.join(missing)}"
        return
    yield "ok", f"widgets: {', '.join(f'{name} {version}' for name, version in versions.items())}"
    try:
        from jupyter_core.paths import jupyter_path
    except ImportError:
        return
    folders = list(map(Path, jupyter_path("labextensions")))
    for extension, package in _PACKAGES.items():
        if not any((folder / extension / "package.json").is_file() for folder in folders):
            hint = f"Run this where the Jupyter server runs, and reload: pip install {package}"
            yield "note", f"widgets: the page's part of {package} is not installed here. {hint}"


def _config(settings: Settings) -> Iterator[Finding]:
    if settings.source_name:
        yield "ok", f"config: {settings.channels_line()}"
    else:
        yield "note", "config: none. For channels, write .agent/config.json"
    yield from (("FAILED", f"config: {fault}") for fault in settings.faults)


def _journal(context: Context, settings: Settings) -> Iterator[Finding]:
    home = home_of(settings)
    if context.session is not None:
        journal = context.session.dispatcher.outbox.journal
        home = None if journal.folder is False else journal.home
    if home is None:
        yield "note", "journal: off, so what is not yet sent dies with its process"
        return
    try:
        home.make()
        with tempfile.TemporaryFile(dir=home.journals, buffering=0) as probe:
            probe.write(b"\n")
        size = sum(size for _, size, _ in home.sizes())
        free = shutil.disk_usage(home.root).free
    except OSError as error:
        hint = "Set AGENTNOTIFY_HOME to a folder with room that you may write to."
        yield "FAILED", f"journal: {home.root} cannot be written ({cause_of(error)}). {hint}"
        return
    sessions = count(len(home.sessions()), "session")
    yield "ok", f"journal: {home.root}, {sessions}, {size / 1e6:.1f} MB"
    if free < _LOW_DISK_BYTES:
        yield "note", f"journal: only {free / 1e6:.0f} MB are free on its disk"
    for kind, number in recovery.count_unsent(home).items():
        then = f"The next process with that {kind} channel sends them."
        yield "note", f"journal: ended sessions left {count(number, 'event')} unsent. {then}"


def _watchdog(context: Context, settings: Settings) -> Finding:
    if context.session is not None:
        dispatcher = context.session.dispatcher
        is_on, has_channel = dispatcher.outbox.wants_watchdog, bool(dispatcher.channels)
    else:
        is_on = take_away(dict(settings.options or {})).get("watchdog", False)
        has_channel = bool(settings.backends)
    if not is_on:
        how = "To hear of it at once, call configure(watchdog=True)"
        return "ok", f"watchdog: off, so a killed run is reported by the next session. {how}"
    if not has_channel:
        return "note", "watchdog: on, but there is no channel yet for it to tell"
    return "ok", "watchdog: on, so a kill during a run is reported to the channels"


def _hub() -> Iterator[Finding]:
    if (user := hub_user()) is None:
        return
    yield "ok", f"hub: answers from a card or a command here are recorded as {user}'s"
    if is_shared(root := Home().root):
        kept = f"Your prompts are kept apart, in {root}, but others' code can read and answer them."
        yield "note", f"hub: other hub users have the same state folder. {kept}"


def _inbox() -> list[Finding]:
    running: list[Finding] = [("ok", f"inbox: {each}") for each in inbox_address.sentences()]
    return running or [("note", f"inbox: {inbox_address.NO_SERVER}")]


def _project_grants(context: Context, settings: Settings) -> Finding:
    if context.session is not None:
        project = context.session.grants.storage.project
    else:
        project = find_project() if take_project_grants(dict(settings.options or {})) else None
    if project is None:
        return "ok", "grants: project grants are off until you call configure(project_grants=True)"
    kept = count(len(list(ProjectFiles.of(project).grants())), "grant")
    return "ok", f"grants: project grants are on, and {project} has {kept}"


def _damaged_grants() -> Iterator[Finding]:
    for stored in ProjectFiles.every():
        found = {stored.folder / name[0] for name in names_in(stored.folder, rf"{GRANT_ID}\.json")}
        usable = {stored.path_of(grant) for _, grant in stored.grants()}  # It warns of each cause.
        for path in filter(os.path.lexists, sorted(found - usable)):
            fix = "Delete it, and grant again when you are asked."
            yield (
                "FAILED",
                f"grants: {path} is damaged or cannot be used, so it grants nothing. {fix}",
            )
