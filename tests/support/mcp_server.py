"""An MCP server on stdio with one tool. It writes what it is called with to the file named."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"rows": {"type": "integer"}}, "required": ["rows"]}
TOOL = {"name": "purge", "description": "Purge rows.", "inputSchema": SCHEMA}


def answer(method, given):
    if method == "initialize":
        info = {"name": "db", "version": "1"}
        version = given["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/call":
        with open(sys.argv[1], "a") as log:
            print(json.dumps(given["arguments"]), file=log)
        return {"content": [{"type": "text", "text": f"purged {given['arguments']['rows']}"}]}
    return {"tools/list": {"tools": [TOOL]}, "ping": {}}.get(method)


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            result = answer(request["method"], request.get("params"))
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            reply = unknown if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
