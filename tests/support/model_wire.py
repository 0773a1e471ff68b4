"""One scripted turn in each provider's format: the whole reply, and its events if streamed.

A turn is the pieces of its text, and its calls as `(id, name, arguments)`. It costs 100 + 20 tokens,
of which 30 are read from a cache. A piece that is not text is a place to wait, and keeps its place among the events.
"""

import json
import uuid


def text_of(pieces):
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _each(pieces, as_event):
    return [as_event(piece) if isinstance(piece, str) else piece for piece in pieces]


def chat_completions(request, pieces, calls, reports_usage):
    asked = [
        {"index": at, "id": id, "type": "function", "function": _function(name, arguments)}
        for at, (id, name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", **({"tool_calls": asked} if calls else {})}
    base = {"id": "reply", "created": 0, "model": request["model"]}
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    usage["prompt_tokens_details"] = {"cached_tokens": 30}
    usage = {"usage": usage} if reports_usage else {}
    choices = [{**ending, "message": {**message, "content": text_of(pieces) or None}}]
    whole = {**base, "object": "chat.completion", "choices": choices, **usage}
    chunk = {**base, "object": "chat.completion.chunk"}

    def delta(**fields):
        return {**chunk, "choices": [{"index": 0, "delta": fields}]}

    events = [delta(role="assistant"), *_each(pieces, lambda piece: delta(content=piece))]
    events += [delta(tool_calls=[call]) for call in asked]
    events.append({**chunk, "choices": [{**ending, "delta": {}}]})
    if (request.get("stream_options") or {}).get("include_usage"):
        events.append({**chunk, "choices": [], **usage})
    return whole, [*events, "[DONE]"]


def responses(request, pieces, calls, reports_usage):
    """A call whose name begins with a colon is an item of that type, such as `:shell_call`."""
    items = [
        {"id": id, "call_id": id, "status": "completed"}
        | (
            {"type": name[1:], **arguments}
            if name.startswith(":")
            else {"type": "function_call", **_function(name, arguments)}
        )
        for id, name, arguments in calls
    ]
    part = {"type": "output_text", "text": text_of(pieces), "annotations": []}
    message = {"type": "message", "id": "said", "role": "assistant", "status": "completed"}
    said = [{**message, "content": [part]}] if part["text"] else []
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    usage["input_tokens_details"] = {"cached_tokens": 30, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    whole = {"id": "reply", "object": "response", "created_at": 0, "model": request["model"]}
    whole |= {"status": "completed", "output": [*said, *items]}
    whole |= {"usage": usage if reports_usage else None, "tools": [], "tool_choice": "auto"}
    begun = {**whole, "status": "in_progress", "output": [], "usage": None}
    place = {"item_id": "said", "output_index": 0, "content_index": 0}
    delta = {"type": "response.output_text.delta", **place, "logprobs": []}
    opening = [
        {"type": "response.output_item.added", **place, "item": {**message, "content": []}},
        {"type": "response.content_part.added", **place, "part": {**part, "text": ""}},
    ]
    events = [
        {"type": "response.created", "response": begun},
        *(opening if said else ()),
        *_each(pieces, lambda piece: {**delta, "delta": piece}),
        {"type": "response.completed", "response": whole},
    ]
    return whole, [
        {**event, "sequence_number": at} if isinstance(event, dict) else event
        for at, event in enumerate(events)
    ]


def messages(request, pieces, calls, reports_usage):
    blocks = [{"type": "text", "text": text_of(pieces)}] if pieces else []
    blocks += [{"type": "tool_use", "id": id, "name": n, "input": a} for id, n, a in calls]
    reason = "tool_use" if calls else "end_turn"
    usage = {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 20}
    whole = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
    }
    whole |= {"content": blocks, "stop_reason": reason, "usage": usage}
    begun = {**whole, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(blocks):
        events += _block_events(index, block, pieces)
    ending = {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}
    return whole, [*events, {"type": "message_delta", **ending}, {"type": "message_stop"}]


def _block_events(index, block, pieces):
    empty, kind, field = {"text": ""}, "text_delta", "text"
    if block["type"] == "tool_use":
        empty, kind, field = {"input": {}}, "input_json_delta", "partial_json"
        pieces = [(given := json.dumps(block["input"]))[:3], given[3:]]
    delta = {"type": "content_block_delta", "index": index}
    return [
        {"type": "content_block_start", "index": index, "content_block": {**block, **empty}},
        *_each(pieces, lambda piece: {**delta, "delta": {"type": kind, field: piece}}),
        {"type": "content_block_stop", "index": index},
    ]


def _function(name, arguments):
    return {
        "name": name,
        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
    }


FORMATS = {"completions": chat_completions, "responses": responses, "messages": messages}
