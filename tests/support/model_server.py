"""A chat-completions server that plays a script, for real frameworks' real model clients."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAIL = "fail"


class ModelServer(ThreadingHTTPServer):
    """Each reply is one turn: a list of `(tool, arguments)`, or `FAIL`. The last is "Done"."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.reports_usage = True
        self._turns = []
        self._ids = itertools.count(1)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *turns):
        self._turns = list(turns)

    def told(self):
        """The tool results in the latest request."""
        messages = self.requests[-1]["messages"]
        return [_text(message["content"]) for message in messages if message["role"] == "tool"]

    def next_turn(self):
        turn = self._turns.pop(0) if self._turns else []
        if turn == FAIL:
            return None
        calls = [
            {
                "index": index,
                "id": f"call_{next(self._ids)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(turn)
        ]
        return {"role": "assistant", **({"tool_calls": calls} if calls else {"content": "Done."})}

    def close(self):
        self.shutdown()
        self.server_close()


def _text(content):
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        message = self.server.next_turn()
        if message is None:
            return self._reply(400, json.dumps({"error": {"message": "the model is on strike"}}))
        base = {"id": "reply", "created": 0, "model": request["model"]}
        ending = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        usage = {"usage": usage} if self.server.reports_usage else {}
        if not request.get("stream"):
            choices = [{**ending, "message": message}]
            body = {**base, "object": "chat.completion", "choices": choices, **usage}
            return self._reply(200, json.dumps(body))
        parts = [
            {"choices": [{"index": 0, "delta": message}]},
            {"choices": [{**ending, "delta": {}}]},
            {"choices": [], **usage},
        ]
        chunks = [json.dumps({**base, "object": "chat.completion.chunk", **p}) for p in parts]
        stream = "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])
        return self._reply(200, stream, "text/event-stream")

    def _reply(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass
