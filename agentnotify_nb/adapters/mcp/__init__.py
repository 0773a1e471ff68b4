"""The adapters for MCP clients and servers. `calls.py` has what they share."""
