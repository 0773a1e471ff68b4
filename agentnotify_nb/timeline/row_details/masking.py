"""Masking again what was masked when it was reported, as more may be known to be secret by now."""

from typing import Any

from ...core.redaction import secrets
from ...core.redaction.copies import Copier
from ...core.redaction.secrets import Masker


class _Uncut(Copier):
    def text(self, text: str) -> str:
        return self.masker.mask(text)

    def may_enter(self, depth: int, size: int) -> bool:
        return True


def masked_again(value: Any, masker: Masker) -> Any:
    """Masks as much as an event's copy does, which is more than a card does, and cuts nothing."""
    return _Uncut(masker, learn=False).copy(value)


def may_hold_new_secret(text: str) -> bool:
    """Much quicker than masking: only a known value or a rule of the user's can be new."""
    config = secrets.config
    config.environment.read()
    rules, known = config.rules, config.known
    return bool(rules.keys or rules.patterns) or any(it in text for it in known.candidates(text))


def masking_version() -> tuple[object, object]:
    """Changes whenever masking a text may give another result."""
    return secrets.config.known.version, secrets.config.search
