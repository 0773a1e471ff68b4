"""A model server that plays a script, for real frameworks' real model clients."""

import contextlib
import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .model_wire import FORMATS, text_of

FAIL = "fail"  # This request and all after it, as some frameworks try again.
CODE = "code"  # In place of a tool's name: source for an agent that writes code.


class ModelServer(ThreadingHTTPServer):
    """Each reply is one turn: `FAIL`, or a list. After the last turn the model says "Done.".

    The list has calls as `(tool, arguments)`, and the pieces of the reply's text as strings. At a
    `threading.Event` among the pieces, the reply waits until the event is set.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.reports_usage = True
        self.breaks_streams = False
        self.is_closed = False
        self._turns = []
        self._ids = itertools.count(1)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *turns):
        self._turns = list(turns)

    def told(self):
        """The tool results in the latest request. Some agents give them as remarks, by the turn."""
        request = self.requests[-1]
        if "input" in request:
            return [_text(item["output"]) for item in request["input"] if "output" in item]
        if "system" in request:
            return _told_by_claude_code(request)
        said = [(m["role"], _text(m.get("content"))) for m in request["messages"][1:]]
        results = [text for role, text in said if role == "tool"]
        remarks = (re.findall(_REMARK, text) for _, text in said)
        return results or [found.strip() for each in remarks for found in each]

    def result_of(self, id):
        """What the latest request gives as the result of one call."""
        if "system" in self.requests[-1]:
            return _text(_results_in(self.requests[-1])[id])
        items = self.requests[-1].get("messages") or self.requests[-1]["input"]
        *_, last = (item for item in items if id in (item.get("tool_call_id"), item.get("call_id")))
        return _text(last.get("output") or last.get("content"))

    def conversation(self):
        """The latest request's messages, without the ids of calls, which differ in each run."""
        items = self.requests[-1].get("messages") or self.requests[-1]["input"]
        return re.sub(r"call_\d+", "call", json.dumps(items))

    def unanswered(self):
        """The ids of calls that the latest request has no result for."""
        items = self.requests[-1].get("messages") or self.requests[-1]["input"]
        asked = [call["id"] for item in items for call in item.get("tool_calls") or ()]
        asked += [item["call_id"] for item in items if item.get("type") == "function_call"]
        answered = {
            item.get("tool_call_id") or ("output" in item and item["call_id"]) for item in items
        }
        return [id for id in asked if id not in answered]

    def next_turn(self, request):
        """The text's pieces and the calls, in the way that this request's agent asks for tools."""
        if self._turns[:1] == [FAIL]:
            return None
        script = self._turns.pop(0) if self._turns else []
        said = [each for each in script if isinstance(each, str | threading.Event)]
        turn = [(_full_name(each[0], request), each[1]) for each in script if each not in said]
        answer = text_of(said) or "Done."
        prompt = "" if request.get("tools") else json.dumps(request.get("messages", [])[:2])
        if "<code>" in prompt:
            lines = [a if n == CODE else f"print({n}(**{a!r}))" for n, a in turn]
            code = "\n".join(lines) or f"final_answer({answer!r})"
            return [*said, f"<code>\n{code}\n</code>"], []
        if "Action Input" in prompt:
            for name, given in turn:
                action = f"\nAction: {name}\nAction Input: {json.dumps(given)}"
                return ["Thought: ", *(said or ["go"]), action], []
            return ["Thought: I know\nFinal Answer: ", *(said or [answer])], []
        if not turn and '"final_answer"' in json.dumps(request.get("tools") or ""):
            turn = [("final_answer", {"answer": answer})]
        calls = [(f"call_{next(self._ids):03}", name, given) for name, given in turn]
        return said if calls or text_of(said) else [*said, answer], calls

    def close(self):
        self.is_closed = True
        self.shutdown()
        self.server_close()


_REMARK = re.compile(
    r"Observation:\s(?:Execution logs:\n)?(.*?)(?=Last output from|\nCall id:|\nNew task:|\Z)",
    re.DOTALL,
)


def _results_in(request):
    contents = (m["content"] for m in request["messages"] if isinstance(m["content"], list))
    blocks = (block for content in contents for block in content)
    return {it["tool_use_id"]: it.get("content") for it in blocks if it["type"] == "tool_result"}


def _told_by_claude_code(request):
    """What a hook adds to a turn's results comes in a later message. Here it joins the first."""
    told, first = [], 0
    for message in request["messages"]:
        if results := _results_in({"messages": [message]}):
            first = len(told)
            told += map(_text, results.values())
        elif told and "hook additional context" in (text := _text(message["content"])):
            told[first] += f"\n{text}"
    return told


def _full_name(name, request):
    """`*purge` is the tool whose name ends so. Some frameworks add a server's name before it."""
    found = name.startswith("*") and re.search(rf"(?<!\\)\w*{name[1:]}\b", json.dumps(request))
    return found[0] if found else name.removeprefix("*")


def _text(content):
    if isinstance(content, str | None):
        return content or ""
    return "\n".join(part.get("text") or json.dumps(part) for part in content)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wire = FORMATS.get(self.path.partition("?")[0].rpartition("/")[2])
        if wire is None:
            return self._reply(200, "{}")
        self.server.requests.append(request)
        failure = {"type": "error", "error": {"message": "the model is on strike"}}
        if (turn := self.server.next_turn(request)) is None:
            return self._reply(400, json.dumps(failure))
        whole, events = wire(request, *turn, self.server.reports_usage)
        if request.get("stream"):
            return self._stream([events[0], failure] if self.server.breaks_streams else events)
        for hold in (each for each in events if isinstance(each, threading.Event)):
            self._wait_for(hold)
        return self._reply(200, json.dumps(whole))

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def _stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # A reader may leave early.
            for event in events:
                if isinstance(event, threading.Event):
                    self._wait_for(event)
                else:
                    self.wfile.write(_as_event(event).encode())

    def _wait_for(self, hold):
        while not (self.server.is_closed or hold.wait(0.1)):
            pass

    def log_message(self, *args):
        pass


def _as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
