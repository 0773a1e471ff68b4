"""Run at a kernel's start, this answers the notebooks' prompts as their text suggests."""

import functools

import agentnotify_nb

recorded = functools.cache(lambda: agentnotify_nb.replay("steering_answers.jsonl"))


def read_and_answer(interrupt):
    if interrupt.agent in ("spender", "stubborn"):
        recorded()(interrupt)
        assert interrupt.outcome, "steering_answers.jsonl has no answer to this."
    elif interrupt.tool_name == "rename_file":
        interrupt.approve({"new_name": "q3_chart.png"})
    elif interrupt.arguments.get("name") == "notes.txt":
        interrupt.deny("I still need it")
    else:
        interrupt.approve()


agentnotify_nb.configure(responder=read_and_answer)
