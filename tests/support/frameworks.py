"""Which frameworks this environment is to test.

The choice is explicit, so that a framework that is missing fails and never skips.
"""

import os

# With "mcp", each framework's tools are also served over MCP. With "fastmcp", the clients and
# servers of both packages are watched by themselves.
DEFAULT = "strands langchain openai mcp fastmcp"
CHOSEN = (os.environ.get("AGENTNOTIFY_TEST_FRAMEWORKS") or DEFAULT).replace(",", " ").split()
