"""What a rule or hook can say about a tool call."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Allow:
    """Run the tool, unless something else blocks or asks."""


@dataclass(frozen=True)
class Block:
    """Do not run the tool, and ask nobody. The model is told the `reason`."""

    reason: str = ""


@dataclass(frozen=True)
class RequireApproval:
    """Ask a person first, showing the `message`."""

    message: str = ""


Verdict = Allow | Block | RequireApproval


def strictness(verdict: Verdict) -> int:
    """Block beats ask, which beats allow."""
    return 2 if isinstance(verdict, Block) else int(isinstance(verdict, RequireApproval))
