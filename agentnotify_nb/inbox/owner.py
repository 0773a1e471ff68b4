"""The asking side: publishes this process's open prompts as files, and handles answer requests."""

import secrets
import shutil
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import cause_of
from ..core.gate.new_grants import settle_covered
from ..core.prompts import buttons, card
from ..core.prompts.card import Card, Result
from ..core.prompts.messages import check_message
from ..core.prompts.prompt import Prompt
from ..core.util.threads import BackgroundLoop, start_thread
from ..diagnostics import warn_once
from ..journal.paths import DAY, Home, names_in, take_by_rename
from . import files
from .files import SessionFolder

GRANT_CHOICES, VIEWS = "grant_choices", "views"  # The actions of requests that only read.
_READERS = {GRANT_CHOICES: card.grant_choices, VIEWS: card.call_views}
_POLL = 0.1
_FULL_POLL = 1.0  # For the checks that look at every prompt.
_RENEWAL = 20.0
_OUTCOMES_KEPT = 1_000


class PromptServer:
    """Does its file I/O on its own thread, which runs only while a prompt is open."""

    def __init__(self, session: str) -> None:
        self._session, self._key = session, secrets.token_bytes(32)
        self._prompts: dict[str, Prompt] = {}
        self._shown: set[str] = set()
        self._changed: deque[str] = deque()  # The tickets whose files may be out of date.
        self._settled: deque[Path] = deque()
        self._folder: SessionFolder | None = None
        self._renewed = 0.0
        self._thread = BackgroundLoop("prompts", self._step, lambda: self._prompts)
        self._files = threading.RLock()
        self._in_progress = 0
        self._project_grants: set[str] = set()
        self._fully_polled = 0.0

    def add(self, prompt: Prompt) -> None:
        self._prompts[prompt.ticket] = prompt
        self._changed.append(prompt.ticket)
        prompt.when_settled(lambda: self._changed.append(prompt.ticket))
        self._thread.wake()

    def _step(self) -> None:
        self.sync()
        if (folder := self._folder) is not None:
            for match in names_in(folder.requests, files.REQUEST):
                self._take(folder, match[0])
        if time.monotonic() > self._fully_polled + _FULL_POLL:
            self._fully_polled = time.monotonic()
            self._find_settled()
            self._apply_new_project_grants()
        with self._thread.changed:
            self._thread.changed.wait(_POLL)

    def _find_settled(self) -> None:
        """An interrupt can keep a settled prompt from calling back."""
        self._changed += [each.ticket for each in list(self._prompts.values()) if each.answer]

    def _apply_new_project_grants(self) -> None:
        """Another session may have made one that covers a prompt here."""
        prompts = list(self._prompts.values())
        if granting := next((each.granting for each in prompts if each.granting), None):
            stored = {grant.id for grant in granting.grants.storage.project_grants()}
            is_new, self._project_grants = stored - self._project_grants, stored
            if is_new:
                settle_covered(prompts)

    def sync(self) -> None:
        """Bring the files up to date."""
        with self._files:
            try:
                folder = self._renew()
                for _ in range(len(self._changed)):
                    self._update(folder, self._changed[0])
                    self._changed.popleft()
            except OSError as error:
                warn_once(
                    (self._session, PromptServer),
                    f"Prompts cannot be written to {Home().prompts} ({cause_of(error)}), so the "
                    "command and the inbox cannot answer them. Set AGENTNOTIFY_HOME to a folder "
                    "with room that you may write to.",
                )
                self._forget_settled()

    def _update(self, folder: SessionFolder, ticket: str) -> None:
        if (prompt := self._prompts.get(ticket)) is None:
            return
        if prompt.answer is not None:
            self._close(folder, prompt)
        elif ticket not in self._shown:
            self._show(folder, prompt)

    def _forget_settled(self) -> None:
        """While files cannot be written, only open prompts are kept for another try."""
        for _ in range(len(self._changed)):
            prompt = self._prompts.get(self._changed.popleft())
            if prompt is not None and prompt.answer is None:
                self._changed.append(prompt.ticket)
            elif prompt is not None:
                del self._prompts[prompt.ticket]

    def folder(self) -> tuple[SessionFolder, bytes]:
        """The session's folder, made if need be, and the key that signs its files."""
        with self._files:
            return self._renew(), self._key

    def _renew(self) -> SessionFolder:
        if self._folder is not None and time.monotonic() < self._renewed + _RENEWAL:
            return self._folder
        folder = self._folder or SessionFolder(Home(), self._session)
        if not folder.key_file.exists():  # Someone may have cleared the state folder.
            self._changed += self._shown
            self._shown.clear()
        folder.make(self._key)
        if self._folder is None:
            _prune(Home())
        self._folder, self._renewed = folder, time.monotonic()
        return folder

    def _show(self, folder: SessionFolder, prompt: Prompt) -> None:
        content = Card.of(prompt, self._session).for_file()
        files.put(folder.open / f"{prompt.ticket}.json", self._key, content)
        self._shown.add(prompt.ticket)

    def _close(self, folder: SessionFolder, prompt: Prompt) -> None:
        name = f"{prompt.ticket}.json"
        try:
            files.put(folder.settled / name, self._key, {"outcome": card.outcome_of(prompt)})
            self._settled.append(folder.settled / name)
        finally:
            files.remove(folder.open / name)
            self._shown.discard(prompt.ticket)
            del self._prompts[prompt.ticket]
        if len(self._settled) > _OUTCOMES_KEPT:
            files.remove(self._settled.popleft())

    def _take(self, folder: SessionFolder, name: str) -> None:
        """Handle a request. The rename fails if the client has already withdrawn it."""
        path = folder.requests / name
        if not take_by_rename(path, taken := path.with_suffix(".taken")):
            return
        request = files.get(taken, self._key, signed_as=path)
        files.remove(taken)
        if request is None:
            cause = "A request to answer a prompt was not signed with this session's key"
            hint = f"Find out what wrote to {path.parent}."
            warn_once((self._session, "unsigned"), f"{cause}, and was ignored. {hint}")
            return
        try:
            check_message(request)
        except ValueError as error:
            with suppress(OSError):
                files.put(folder.replies / name, self._key, Result("refused", str(error))._asdict())
            return
        with self._thread.changed:
            self._in_progress += 1
        if str(request.get("action")) in _READERS or card.may_wait(request):
            start_thread("answer", self._reply, folder.replies / name, request)
        else:
            self._reply(folder.replies / name, request)

    def _reply(self, path: Path, request: dict[str, Any]) -> None:
        try:
            reply = self._handle(request)
            self._changed.append(str(request.get("ticket")))
            self.sync()  # First, so that a client with the reply does not see the prompt open.
            with suppress(OSError):
                files.put(path, self._key, reply)
        finally:
            with self._thread.changed:
                self._in_progress -= 1
                self._thread.changed.notify_all()

    def _handle(self, request: dict[str, Any]) -> dict[str, Any]:
        found = self._prompts.get(str(request.get("ticket")))
        read = _READERS.get(str(request.get("action")))
        if found is not None and found.is_open() and read is not None:
            return read(found, request)
        return self._decide(found, request)._asdict()

    def _decide(self, found: Prompt | None, request: dict[str, Any]) -> Result:
        by, via = request.get("by"), str(request.get("via"))
        if found is None:
            return Result("settled", "This prompt is already settled.")
        if "token" not in request or not found.is_open():
            return card.apply_answer(found, request, by, via)
        result = buttons.press_button(str(request["token"]), via, request.get("user"), by)
        return result or Result("forbidden", "That is not one of this prompt's buttons.")

    def close(self) -> None:
        """Finish pending replies at exit, as an answer may be what caused the exit."""
        self._thread.wait_until(lambda: not self._in_progress, time.monotonic() + 2)
        if self._prompts:
            self._find_settled()
            self.sync()


def _prune(home: Home) -> None:
    """Remove dead sessions' folders after a day. Until then, clients can look up outcomes."""
    for folder in SessionFolder.every(home):
        with suppress(OSError):
            is_old = time.time() - folder.owner.stat().st_mtime > DAY
            if is_old and not folder.is_alive():
                shutil.rmtree(folder.path, ignore_errors=True)
