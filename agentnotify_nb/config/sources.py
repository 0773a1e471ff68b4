"""Which config is in force, and which of the process's options came from it."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ..core.errors import ConfigError
from .settings import Settings, Source, load, load_found

_Change = tuple["Sources", dict[str, Any]]  # The new state, and the options to set.


class Sources(Struct, frozen=True):
    """Immutable, so that a `configure` that fails changes nothing."""

    settings: Settings = field(default_factory=Settings)  # Where the channels came from.
    rules: Settings | None = None  # Where options came from; `None` until a file was looked for.
    fault: str | None = None  # Why the file that may hold rules cannot be used.
    is_given: bool = False  # Whether `configure` was given a source.
    from_config: frozenset[str] = frozenset()  # The options that were last set by the config.
    explicit: frozenset[str] = frozenset()  # The options that were last set by keyword.

    @property
    def is_loaded(self) -> bool:
        return self.rules is not None

    def changed(self, source: Source | None, options: Mapping[str, Any]) -> _Change:
        """The effect of `configure(source, **options)`."""
        new = self
        if source is not None:
            new = replace(new, settings=load(source), is_given=True)
            # A source that only adds a channel must not drop a rule. An empty one clears all.
            is_same_file = new.settings.path and self.rules and new.settings.path == self.rules.path
            if new.settings.options is not None or is_same_file or source == {}:
                named = frozenset(new.settings.options or ())
                new = replace(new, rules=new.settings, fault=None, explicit=new.explicit - named)
        if new.rules is None:
            new = new._discovered()
        given: dict[str, Any] = {}
        if new.rules is not self.rules and new.rules is not None:
            fresh = {k: v for k, v in (new.rules.options or {}).items() if k not in new.explicit}
            given = {**dict.fromkeys(self.from_config), **fresh}
            new = replace(new, from_config=frozenset(fresh))
        from_config, explicit = new.from_config - options.keys(), new.explicit.union(options)
        return replace(new, from_config=from_config, explicit=explicit), {**given, **options}

    def reread(self) -> _Change:
        """Like `changed`, after reading the files again. An unchanged file's channels are kept."""
        if self.is_given:
            return self.changed(self.settings.path if self.settings.is_stale() else None, {})
        if self.settings.source_name and not (self.settings.is_stale() or self.settings.broken):
            return self, {}
        new, given = replace(self, rules=None).changed(None, {})
        if new.fault:
            raise ConfigError(new.fault)
        return new, given

    def _discovered(self) -> "Sources":
        try:
            path = self.settings.path if self.settings.is_found else None
            found = load() if path is None else load_found(path.parent.parent)  # Despite a `cd`.
        except ConfigError as error:
            return replace(self, fault=str(error))
        settings = self.settings if self.is_given else found
        return replace(self, settings=settings, rules=found, fault=None)

    def labels(self) -> list[str]:
        return self.rules.rule_labels() if self.rules else []

    def announcement(self) -> str:
        """Where events go, and which rules are in force."""
        text = self.settings.channels_line()
        if self.rules is not None and (labels := self.rules.rule_labels()):
            kept = "" if self.rules is self.settings else f" kept from {self.rules.source_name}"
            text += f"; rules{kept}: {', '.join(labels)}"
        return f"{text}."
