"""One scripted turn in each provider's format: the whole reply, and its events if streamed.

A turn is its text and its calls, as `(id, name, arguments)`. It costs 100 + 20 tokens.
"""

import json


def chat_completions(request, text, calls, reports_usage):
    asked = [
        {"index": at, "id": id, "type": "function", "function": _function(name, arguments)}
        for at, (id, name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", **({"tool_calls": asked} if calls else {"content": text})}
    base = {"id": "reply", "created": 0, "model": request["model"]}
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    usage = {"usage": usage} if reports_usage else {}
    choices = [{**ending, "message": message}]
    whole = {**base, "object": "chat.completion", "choices": choices, **usage}
    parts = [{"choices": [{"index": 0, "delta": message}]}, {"choices": [{**ending, "delta": {}}]}]
    if (request.get("stream_options") or {}).get("include_usage"):
        parts.append({"choices": [], **usage})
    return whole, [*({**base, "object": "chat.completion.chunk", **p} for p in parts), "[DONE]"]


def responses(request, text, calls, reports_usage):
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
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "said", "role": "assistant", "status": "completed"}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    whole = {"id": "reply", "object": "response", "created_at": 0, "model": request["model"]}
    whole |= {"status": "completed", "output": items or [{**message, "content": content}]}
    whole |= {"usage": usage if reports_usage else None, "tools": [], "tool_choice": "auto"}
    begun = {**whole, "status": "in_progress", "output": [], "usage": None}
    return whole, [
        {"type": "response.created", "response": begun, "sequence_number": 0},
        {"type": "response.completed", "response": whole, "sequence_number": 1},
    ]


def messages(request, text, calls, reports_usage):
    blocks = [{"type": "tool_use", "id": id, "name": n, "input": a} for id, n, a in calls]
    blocks = blocks or [{"type": "text", "text": text}]
    reason = "tool_use" if calls else "end_turn"
    usage = {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 20}
    whole = {"id": "reply", "type": "message", "role": "assistant", "model": request["model"]}
    whole |= {"content": blocks, "stop_reason": reason, "usage": usage}
    begun = {**whole, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(blocks):
        empty = {**block, "input": {}} if calls else {**block, "text": ""}
        rest = json.dumps(block["input"]) if calls else text
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        for part in (rest[:3], rest[3:]):
            delta = {"type": "input_json_delta", "partial_json": part}
            delta = delta if calls else {"type": "text_delta", "text": part}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    ending = {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}
    return whole, [*events, {"type": "message_delta", **ending}, {"type": "message_stop"}]


def _function(name, arguments):
    return {
        "name": name,
        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
    }


FORMATS = {"completions": chat_completions, "responses": responses, "messages": messages}
