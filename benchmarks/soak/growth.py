"""Sampling what the kernel holds, and judging whether that stays flat."""

from collections.abc import Iterator, Sequence
from statistics import median

import psutil

from tests.support.kernel import Client

from .rounds import value_of

Sample = dict[str, float]

# By how much each median may rise. Discarded agents pile up between garbage collections, so the
# samples swing widely. IPython itself keeps about 40 blocks a round, for the cells' source.
ALLOWED = {
    "Descriptors": 15,
    "Threads": 3,
    "Child processes": 1,
    "Memory, MB": 10,
    "Python's blocks, thousands": 50,
}


def sample(client: Client) -> Sample:
    """It collects no garbage first, since a user would not."""
    blocks = int(value_of(client, client.start("print('=', sys.getallocatedblocks())")))
    kernel = psutil.Process(client.manager.provisioner.pid)
    children, memory = kernel.children(recursive=True), kernel.memory_info().rss
    figures = kernel.num_fds(), kernel.num_threads(), len(children), memory / 1e6, blocks / 1e3
    return dict(zip(ALLOWED, figures, strict=True))


def judge(samples: Sequence[Sample]) -> Iterator[str]:
    """Print each fifth's median, and yield what rose. The first fifth is the warm-up."""
    size = len(samples) / 5
    fifths = [samples[round(n * size) : round((n + 1) * size)] for n in range(5)]
    print("\n| Median | Warm-up | 2nd fifth | 3rd | 4th | 5th | Peak | Allowed rise |")
    print("|---" * 8 + "|")
    for name, allowed in ALLOWED.items():
        medians = [median(each[name] for each in fifth) for fifth in fifths]
        row = (*medians, max(each[name] for each in samples), allowed)
        print(f"| {name} |", *(f"{figure:.4g} |" for figure in row))
        if (rise := medians[-1] - medians[1]) > allowed:
            yield f"{name}: a rise of {rise:.4g} after the warm-up."
