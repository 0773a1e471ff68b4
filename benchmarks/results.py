"""Taking turns, and the table."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from .cases import Figures

HEAD = "| Measure | Ours | Beside | Theirs | Ratio | Aim | Whole-process CPU |\n|" + "---|" * 7


def in_turn(rounds: int, *contestants: Callable[[], Figures]) -> list[Figures]:
    """The medians of each. They take turns, so that a machine's moods fall on all alike."""
    turns = [[run() for run in contestants] for _ in range(rounds)]
    return [
        {name: median(figures[name] for figures in own) for name in own[0]}
        for own in zip(*turns, strict=True)
    ]


@dataclass
class Result:
    name: str
    peer: str
    ours: float
    theirs: float
    unit: str
    most: float | None = None
    least: float | None = None
    process: str = ""

    @classmethod
    def of(
        cls,
        name: str,
        peer: str,
        ours: Figures,
        theirs: Figures,
        key: str,
        *,
        unit: str = "µs",
        most: float | None = None,
        least: float | None = None,
    ) -> "Result":
        cpu = f"{_short(ours['process'])} and {_short(theirs['process'])} "
        cpu += "ms" if unit == "ms" else "µs"
        return cls(name, peer, ours[key], theirs[key], unit, most, least, cpu)

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        is_met = ratio <= self.most if self.most else ratio >= (self.least or 0)
        aim = f"at most {self.most}" if self.most else f"at least {self.least}"
        cells = [
            self.name,
            f"{_short(self.ours)} {self.unit}",
            self.peer,
            f"{_short(self.theirs)} {self.unit}",
        ]
        cells += [f"{ratio:.3g}", aim if is_met else f"{aim}, **missed**", self.process]
        return f"| {' | '.join(cells)} |"


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
