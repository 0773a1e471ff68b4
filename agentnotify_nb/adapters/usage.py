"""Reading token counts, in the form of each provider and framework."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from .calls import field_of

# Where each keeps the input tokens that were read from a cache, written to it, or written for 1 h.
_CACHED = {
    "read": (
        *("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),  # OpenAI
        "cache_read_input_tokens",  # Anthropic, dreadnode
        "cached_content_token_count",  # Gemini
        "cache_read_tokens",  # Pydantic AI
        "cacheReadInputTokens",  # Strands
        "input_token_details.cache_read",  # LangChain
        "cached_prompt_tokens",  # CrewAI
        "cache_read_input_token_count",  # Microsoft Agent Framework
    ),
    "write": (
        *("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens"),
        *("cache_creation_input_tokens", "cache_write_tokens", "cacheWriteInputTokens"),
        *("input_token_details.cache_creation", "cache_creation_tokens"),
        "cache_creation_input_token_count",
    ),
    "write_1h": (
        "cache_creation.ephemeral_1h_input_tokens",
        "input_token_details.ephemeral_1h_input_tokens",
    ),
}


class Usage(NamedTuple):
    """The input includes the cached tokens."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: dict[str, int] | None = None


def cached_in(usage: Any) -> dict[str, int] | None:
    """For `GenerationEnd.cached_tokens`."""
    counts = {kind: _first_count(usage, paths) for kind, paths in _CACHED.items()}
    # LangChain gives Anthropic's writes by their lifetime, and then no total.
    brief = _first_count(usage, ["input_token_details.ephemeral_5m_input_tokens"])
    counts["write"] = counts["write"] or brief + counts["write_1h"]
    return {kind: number for kind, number in counts.items() if number} or None


def _first_count(usage: Any, paths: Iterable[str]) -> int:
    found = (functools.reduce(field_of, path.split("."), usage) for path in paths)
    return next((number for number in found if isinstance(number, int) and number > 0), 0)


def usage_in(usage: Any) -> Usage:
    """For a usage that has OpenAI's names, in either API, and counts cached tokens as input."""
    tokens_in = field_of(usage, "input_tokens")
    if tokens_in is None:
        counts = field_of(usage, "prompt_tokens"), field_of(usage, "completion_tokens")
        return Usage(*counts, cached_in(usage))
    return Usage(tokens_in, field_of(usage, "output_tokens"), cached_in(usage))


def anthropic_usage(usage: Any) -> Usage:
    """Anthropic's input leaves out cached tokens, and only `iterations` has compaction."""
    parts = []
    for each in field_of(usage, "iterations") or [usage]:
        cached = cached_in(each) or {}
        fresh = field_of(each, "input_tokens") or 0
        whole = fresh + cached.get("read", 0) + cached.get("write", 0)
        parts.append(Usage(whole, field_of(each, "output_tokens"), cached))
    return total_of(parts)


def total_of(parts: Iterable[Usage]) -> Usage:
    inputs, outputs, cached = list[int | None](), list[int | None](), dict[str, int]()
    for part in parts:
        inputs.append(part.input_tokens)
        outputs.append(part.output_tokens)
        for kind, number in (part.cached_tokens or {}).items():
            cached[kind] = cached.get(kind, 0) + number
    return Usage(_sum(inputs), _sum(outputs), cached or None)


def _sum(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
