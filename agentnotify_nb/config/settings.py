"""Loading a config, and turning its sections into options and backends."""

import inspect
import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ..backends import BACKENDS
from ..backends.channel import label_of
from ..core import parsing
from ..core.errors import ConfigError, suggest
from ..core.notifications import NotificationBackend
from ..core.parsing import as_list
from ..core.policy.options import OptionArguments, Options, parse_rules
from ..core.policy.rule_options import RULE_OPTIONS
from ..core.policy.rules import RULE_KINDS
from ..core.redaction.secrets import RedactRules
from ..journal.paths import parse_location
from . import files
from .values import expand, refuse_repeats

Source = str | PathLike[str] | Mapping[str, Any]

OPTIONS = "agentnotify"
_REDACTION = {"redact": RedactRules.parse, "redact_except": RedactRules.parse_exempt}
_AWAY = ("watchdog", "long_cells")
_OPTION_NAMES = frozenset(
    {*OptionArguments.__annotations__, "journal", "project_grants", *_REDACTION, *_AWAY}
)
_MAY_BE_FLAGS = frozenset(
    {*RULE_KINDS, "notifications", "journal", "loop_alarm", "stall_alarm", *_AWAY}
)


class Settings(Struct):
    source_name: str = ""  # The config's name in messages. Empty if there is no config.
    path: Path | None = None
    options: dict[str, Any] | None = None  # `None` if there is no "agentnotify" section.
    backends: list[tuple[str, NotificationBackend]] = field(default_factory=list)
    broken: list[tuple[str, str]] = field(default_factory=list)  # (section, error) pairs.
    stamp: object = None  # The file's modification time and size when it was read.
    is_found: bool = False  # Found by searching, not named. A bad channel then goes in `broken`.

    def is_stale(self) -> bool:
        return self.path is not None and _stamp(self.path) != self.stamp

    @property
    def faults(self) -> list[str]:
        return [fault for _, fault in self.broken]

    def channels_line(self) -> str:
        labels = [label_of(backend, name) for name, backend in self.backends]
        where = f"events go to {', '.join(labels)}" if labels else "no channel is on"
        return f"{self.source_name}: {where}"

    def rule_labels(self) -> list[str]:
        rules = Options().updated(
            {k: v for k, v in (self.options or {}).items() if k in RULE_OPTIONS}
        )
        fallback = [f'otherwise="{rules.otherwise}"'] if rules.otherwise else []
        return [*(rule.label for rule in rules.rules), *fallback]


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def load(source: Source | None = None) -> Settings:
    """With no source, load `$AGENTNOTIFY_CONFIG`, or else the nearest file with our sections."""
    if isinstance(source, Mapping):
        return _settings(source, None, is_found=False)
    if not isinstance(source, str | PathLike | None):
        raise ConfigError(f"A config is a path or a dict, not {type(source).__name__}.")
    if source is not None or (source := os.environ.get("AGENTNOTIFY_CONFIG")):
        if str(source).lstrip().startswith("{"):
            raise ConfigError("A config is a path or a dict, not JSON text. Use json.loads.")
        path = Path(os.path.expanduser(source)).absolute()
        return _settings(files.read(path), path, is_found=False)
    return load_found(None)


def load_found(folder: Path | None) -> Settings:
    """The nearest file's channels, and the nearest options: a lone `log` may be another tool's."""
    nearest = None
    for paths in files.locate(folder):
        ours = {path: data for path in paths if any(_our_keys(data := files.read(path)))}
        if len(ours) > 1:
            raise ConfigError(f"Both {paths[0]} and {paths[1].name} have settings. Keep one.")
        for path, data in ours.items():
            found = _settings(data, path, is_found=True)
            nearest = nearest or found
            if found.options is not None:
                return replace(nearest, options=found.options)
    return nearest or Settings()


def _our_keys(data: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each top-level key meant for this package, even if misspelled, with its correct section."""
    for key, value in data.items():
        word = str(key).strip().lower()
        if key == OPTIONS or key in BACKENDS:
            yield key, key
        elif word in RULE_OPTIONS and all(isinstance(each, str | bool) for each in as_list(value)):
            yield key, OPTIONS
        elif near := get_close_matches(word, [OPTIONS, *BACKENDS], 1, 0.8):
            # "black" is another tool's section, not a typo, unless it has the keys of "slack".
            inner = {name for each in as_list(value) if isinstance(each, Mapping) for name in each}
            if near[0] in (word, OPTIONS) or inner & _keys_of(near[0]).keys() - {"enabled"}:
                yield key, near[0]


def _settings(data: Mapping[str, Any], path: Path | None, *, is_found: bool) -> Settings:
    source_name = str(path or "the given config")
    settings = Settings(source_name, path, stamp=path and _stamp(path), is_found=is_found)
    for key, section in _our_keys(data):
        is_rules = section == OPTIONS
        entries = [data[key]] if is_rules or key != section else as_list(data[key])
        for number, entry in enumerate(entries, 1):
            try:
                refuse_repeats(data, [key])
                _add(settings, key, section, entry, is_found)
            except ConfigError as error:
                location = f"{key} {number}" if len(entries) > 1 else key
                problem = f"{source_name}, {location}: {error}"
                if is_rules or not is_found:
                    raise ConfigError(problem) from None
                settings.broken.append((section, f"{problem} That channel is off."))
    return settings


def _add(settings: Settings, key: str, section: str, entry: Any, is_found: bool) -> None:
    if key.strip().lower() in RULE_OPTIONS:
        raise ConfigError(f'rules go inside a section: {{"{OPTIONS}": {{"{key}": ...}}}}.')
    if key != section:
        raise ConfigError(f"there is no such section. Did you mean {section!r}?")
    if section == OPTIONS:
        settings.options = _options({} if entry is None else entry, settings.path, is_found)
    elif backend := backend_for(section, entry, is_found=is_found):
        settings.backends.append((section, backend))


def _options(section: Any, path: Path | None, is_found: bool) -> dict[str, Any]:
    if not isinstance(section, Mapping):
        raise ConfigError('it takes an object, such as {"ask": "delete_*"}.')
    options: dict[str, Any] = expand(section, "", is_found=is_found)
    for key, value in options.items():
        if key not in _OPTION_NAMES:
            where = " A channel goes at the top level." if key in BACKENDS else None
            raise ConfigError(f"there is no key {key!r}.{where or suggest(key, _OPTION_NAMES)}")
        if isinstance(value, str):
            options[key] = _typed(key, value.strip())
    for kind in RULE_KINDS:
        if options.get(kind) is not None:
            options[kind] = parse_rules(kind, options[kind], path and _project_folder(path))
    if isinstance(folder := options.get("journal"), str) and path is not None:
        options["journal"] = path.parent / os.path.expanduser(folder)
    if is_found and options.get("redact_except"):  # It may have come with a cloned repository.
        raise ConfigError(
            "a file that was found may not set redact_except, which unmasks secrets. "
            "Give it to configure, or name the file in AGENTNOTIFY_CONFIG."
        )
    unchecked = dict(options)
    if take_project_grants(unchecked) and is_found:
        raise ConfigError(
            "a file that was found may not set project_grants, which trusts stored grants. "
            "Give it to configure, or name the file in AGENTNOTIFY_CONFIG."
        )
    parse_location(unchecked.pop("journal", None))
    take_redaction(unchecked)
    take_away(unchecked)
    Options().updated(unchecked)
    return options


def _project_folder(path: Path) -> Path:
    """Where a relative folder in the rules of this config file starts."""
    return path.parent.parent if path.parent.name == ".agent" else path.parent


def take_redaction(options: dict[str, Any]) -> dict[str, RedactRules]:
    """Remove the options that say what is masked, and return them parsed."""
    return {key: parse(options.pop(key)) for key, parse in _REDACTION.items() if key in options}


def take_project_grants(options: dict[str, Any]) -> bool | None:
    """Remove that option, and return it. `None` if it is not there."""
    if "project_grants" not in options:
        return None
    return parsing.flag("project_grants", options.pop("project_grants") or False)


def take_away(options: dict[str, Any]) -> dict[str, Any]:
    """Remove `watchdog` and `long_cells`, and return those that were there, parsed."""
    given = {key: options.pop(key) for key in _AWAY if key in options}
    if "watchdog" in given:
        given["watchdog"] = parsing.flag("watchdog", given["watchdog"] or False)
    if "long_cells" in given:
        given["long_cells"] = _long_cells(given["long_cells"])
    return given


def _long_cells(value: object) -> float | None:
    try:
        return None if value is None or value is False else parsing.seconds("long_cells", value)
    except ConfigError:
        raise ConfigError(
            "long_cells takes a duration above zero, such as '2m', or False for no reports."
        ) from None


def _typed(key: str, text: str) -> Any:
    """Convert an option given as text. Left as text, "true" would be a glob matching no tool."""
    if key in _MAY_BE_FLAGS:
        return {"true": True, "false": False}.get(text.lower(), text)
    if key == "notification_events":
        return parsing.names(text)
    return text.lower() if key in ("otherwise", "unattended") else text


def backend_for(kind: str, section: Any, *, is_found: bool) -> NotificationBackend | None:
    """`None` if the section is switched off."""
    if not isinstance(section, Mapping):
        try:
            section = {"enabled": parsing.flag(kind, section or False)}
        except ConfigError:
            raise ConfigError("it takes an object, or a list of them.") from None
    enabled = expand(section.get("enabled"), "enabled", is_found=is_found)
    keys = _keys_of(kind)
    for key in section:
        if key not in keys:
            raise ConfigError(f"there is no key {key!r}.{suggest(str(key), keys)}")
    if enabled is not None and not parsing.flag("enabled", enabled):
        return None
    given = expand(section, "", is_found=is_found)
    given = {key: value for key, value in given.items() if value is not None and key != "enabled"}
    if missing := [key for key, is_needed in keys.items() if is_needed and key not in given]:
        raise ConfigError(f"it needs {' and '.join(missing)}.")
    return BACKENDS[kind](**given)


def _keys_of(kind: str) -> dict[str, bool]:
    """A section's keys are its backend's arguments. True marks the required ones."""
    keys = {"enabled": False}
    for cls in BACKENDS[kind].__mro__[:-1]:
        parameters = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
        for each in list(parameters)[1:]:
            is_own_positional = cls is BACKENDS[kind] and each.kind is each.POSITIONAL_OR_KEYWORD
            if is_own_positional or each.kind is each.KEYWORD_ONLY:
                keys.setdefault(each.name, each.default is each.empty)
    return keys
