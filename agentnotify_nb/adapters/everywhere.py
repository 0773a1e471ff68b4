"""Watches every agent in a worker process, even if its framework is imported later."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ..core.gate.threads.propagation import follow_threads
from ..core.runs.run import SessionProtocol
from ..core.util.patch import patch
from . import lookup
from .registry import AGENT_CLASSES, patch_loaded_frameworks


def watch_every_agent(session: SessionProtocol) -> None:
    """From now on, the `AgentScope`s in `session.scopes()` apply to every agent in this process."""
    lookup.sessions[:] = [session]
    follow_threads()
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    patch_loaded_frameworks()


class _Finder:
    """An import hook. A half-imported framework cannot be patched, so its first agent does that."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in AGENT_CLASSES else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                for kind in AGENT_CLASSES.get(module.__name__, ()):
                    if hasattr(module, kind):
                        patch(getattr(module, kind), "__init__", _on_new)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def _on_new(proceed: Any, /, *args: Any, **kwargs: Any) -> Any:
    patch_loaded_frameworks()
    return proceed(*args, **kwargs)
