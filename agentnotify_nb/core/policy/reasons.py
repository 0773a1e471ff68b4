"""The sentences that say why a call is blocked or asked about."""

import hashlib
import json

from msgspec.structs import replace

from ..conditions.base import Call, Finding
from ..prompts.grants import Ask, id_of
from ..redaction.copies import Unreviewable
from ..redaction.review import review
from ..redaction.secrets import MASK, Masker
from ..util.text import one_line, shorten
from .hooks import Hook
from .rules import Rule
from .source import source_name

OTHERWISE = "otherwise"
_PART_LIMIT = 80
_MORE_PARTS = 3
_MASKED_PART = 10_000  # A longer part is left out, as a cut could split a secret before masking.


def clause(finding: Finding | None, call: Call, masker: Masker) -> str:
    """A clause, with no full stop. Empty if the finding adds nothing."""
    if finding is None or not finding.says:
        return ""
    stand_in = finding.name or ("a part of it" if finding.part else "the argument")
    parts = (finding.part, *finding.others[:_MORE_PARTS])
    shown = _shown_arguments(call, masker) if finding.part else None
    first, *others = (_quoted(part, shown, masker) or stand_in for part in parts)
    if unnamed := len(finding.others) - len(others):
        others.append(f"any of {unnamed} more" if unnamed > 1 else "one more")
    return ", nor is ".join([f"{first} {finding.says}", *others])


def _shown_arguments(call: Call, masker: Masker) -> str | None:
    try:
        return json.dumps(review(call.arguments, masker).arguments, ensure_ascii=False)
    except Unreviewable:
        return None


def _quoted(part: str, shown: str | None, masker: Masker) -> str | None:
    """The part, masked. `None` if it may be a secret that only its context shows to be one."""
    if shown is None or not 0 < len(part) <= _MASKED_PART:
        return None
    masked = masker.mask(part)  # In full, since a reason also goes to channels and to the model.
    is_shown = MASK not in shown or json.dumps(masked, ensure_ascii=False)[1:-1] in shown
    return f"`{one_line(shorten(masked, _PART_LIMIT))}`" if is_shown else None


def _with_finding(text: str, finding: Finding | None, call: Call, masker: Masker) -> str:
    return (
        f"{text.removesuffix('.')}: {detail}."
        if (detail := clause(finding, call, masker))
        else text
    )


def blocked_by(rule: Rule, finding: Finding, call: Call, masker: Masker) -> str:
    return _with_finding(f"It matches the rule {rule.label}.", finding, call, masker)


def reviewed_by(rule: Rule, finding: Finding, call: Call, masker: Masker) -> str:
    summary = "Every result is reviewed." if rule.matches_all else f"Matches {rule.label}."
    return _with_finding(masker.mask(summary), finding, call, masker)


def asked_by(rule: Rule, finding: Finding, call: Call, masker: Masker) -> Ask:
    summary = "Every call needs approval." if rule.matches_all else f"Matches {rule.label}."
    summary = masker.mask(summary)
    return Ask(masker.mask(rule.text), summary, _with_finding(summary, finding, call, masker))


def asked_by_hook(hook: Hook, message: str, masker: Masker) -> tuple[str, Ask]:
    """The key has the message, so that a grant does not answer the hook's other messages."""
    name = source_name(hook)
    text = masker.mask(message or f"The hook {name} asks.")
    digest = hashlib.sha256(message.encode(errors="surrogatepass")).hexdigest()
    return f"{id_of(hook)} {digest}", Ask(masker.mask(name), text, text)


def asked_despite_grants(ask: Ask, finding: Finding, call: Call, masker: Masker) -> Ask:
    """Names the part that the grants leave over, which need not be the part that first asked."""
    if finding.is_uncovered:
        finding = finding._replace(says="is not covered by your grants")
    return replace(ask, reason=_with_finding(ask.summary, finding, call, masker))


def no_rule_allows(otherwise: str, finding: Finding | None, call: Call, masker: Masker) -> str:
    rest = f', and otherwise="{otherwise}".'
    if finding is not None and finding.is_uncovered:
        return clause(finding, call, masker) + rest
    return _with_finding(f"No rule allows it{rest}", finding, call, masker)


def asked_otherwise(finding: Finding | None, call: Call, masker: Masker) -> Ask:
    summary, reason = (no_rule_allows("ask", each, call, masker) for each in (None, finding))
    return Ask(OTHERWISE, summary, reason)
