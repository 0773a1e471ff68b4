"""Which frameworks this environment is to test.

The choice is explicit, so that a framework that is missing fails and never skips.
"""

import os

_DEFAULT = "strands langchain openai"
CHOSEN = (os.environ.get("AGENTNOTIFY_TEST_FRAMEWORKS") or _DEFAULT).replace(",", " ").split()
