"""Print the table, or the rows of the measures that are named."""

import os
import sys

from . import conversation, history, kernels, previews, scripts, waiting, watchdog
from .results import HEAD

MEASURES = {
    measure.__name__: measure
    for measure in (
        *(scripts.emit, scripts.gate, scripts.conditions, kernels.step, kernels.click),
        *(
            scripts.webhook,
            kernels.load,
            scripts.backlog,
            kernels.runs,
            kernels.rest,
            scripts.masking,
        ),
        *(scripts.large, waiting.waiting, history.history),
        *(previews.previews, conversation.conversation, watchdog.watchdog),
    )
}

if unknown := set(sys.argv[1:]) - MEASURES.keys():
    sys.exit(f"There is no measure {unknown.pop()}. Choose from: {', '.join(MEASURES)}.")
# As after an ordinary install, modules are read as bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
print(HEAD)
for name in sys.argv[1:] or MEASURES:
    for result in MEASURES[name]():
        print(result, flush=True)
