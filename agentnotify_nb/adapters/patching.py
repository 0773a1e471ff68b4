"""Declares, checks and installs the patches on a framework's functions.

A hook on one agent object misses its copies, its sub-agents and tools added later, and most
frameworks run the tool when a hook fails. So each adapter wraps, once per process, the few
functions through which its framework starts a run, calls a model and finally runs a tool. For an
agent that is neither watched nor a sub-agent of a watched one, a patch only calls the original.

A patch passes on the keyword arguments that it does not know, since any release may add one.
"""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from ..core.errors import AgentNotifyError
from ..core.util.patch import Handler, patch
from .versions import installed_version

H = TypeVar("H", bound=Handler)


class Patches:
    """The functions that one adapter patches in its framework.

    `package` is the framework's import name, and `tested` its newest major version that is tested.
    """

    def __init__(self, distribution: str, package: str, *, tested: int) -> None:
        self.distribution, self.package, self._tested = distribution, package, tested
        self._is_version_checked = not distribution
        self._places: list[tuple[str, str, Handler | None]] = []

    @property
    def release(self) -> str:
        return f"{self.distribution} {_version(self.distribution)}"

    def version_warnings(self) -> list[str]:
        """A warning if the installed major version is untested. Later calls give none."""
        was_checked, self._is_version_checked = self._is_version_checked, True
        major = "" if was_checked else _version(self.distribution).partition(".")[0]
        if not major.isdecimal() or int(major) <= self._tested:
            return []
        return [
            f"{self.release} is newer than the versions that agentnotify-nb is tested with "
            f"(up to {self._tested}.x). Check that your rules hold, or upgrade agentnotify-nb."
        ]

    def around(self, module: str, *paths: str) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self._places += [(module, path, handler) for path in paths]
            return handler

        return register

    def need(self, module: str, *paths: str) -> None:
        """Declare names that the adapter relies on, but patches later or not at all."""
        self._places += [(module, path, None) for path in paths]

    def check(self) -> None:
        """Raise if the installed version of the framework lacks any of the declared names."""
        for module, path, _ in self._places:
            self._find(module, path)

    def install(self) -> None:
        """Safe to repeat, which restores a patch that a tracing library removed with its own."""
        found = [(self._find(module, path), handler) for module, path, handler in self._places]
        for (owner, name), handler in found:
            if handler is not None:
                patch(owner, name, handler)

    def _find(self, module: str, path: str) -> tuple[Any, str]:
        *owners, name = path.split(".")
        try:
            owner = functools.reduce(getattr, owners, import_module(module))
            getattr(owner, name)
        except (ImportError, AttributeError):
            raise AgentNotifyError(
                f"{self.release} has no {module}.{path}, so its tools cannot be gated. Upgrade "
                f"{self.distribution} and agentnotify-nb, or put @guard on the tools."
            ) from None
        return owner, name


def patch_subclasses(base: Any, handler: Handler, *names: str) -> None:
    """Patch these methods in each class below `base` that defines them, as far as known now."""
    for subclass in base.__subclasses__():
        for name in vars(subclass).keys() & names:
            patch(subclass, name, handler)
        patch_subclasses(subclass, handler, *names)


def _version(distribution: str) -> str:
    return installed_version(distribution) or "as installed"
