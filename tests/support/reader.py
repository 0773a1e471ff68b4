"""Run at a kernel's start, this answers the notebooks' prompts as their text suggests."""

import functools

import agentnotify_nb

recorded = functools.cache(lambda: agentnotify_nb.replay("steering_answers.jsonl"))


def read_and_answer(interrupt):
    if interrupt.agent in ("spender", "stubborn"):
        recorded()(interrupt)
        assert interrupt.outcome, "steering_answers.jsonl has no answer to this."
    elif interrupt.agent == "analyst" and "'test%'" in interrupt.arguments.get("query", ""):
        interrupt.approve({"query": interrupt.arguments["query"].replace("test%", "test-%")})
    elif interrupt.agent == "analyst" and interrupt.tool_name == "write_file":
        assert interrupt.arguments["path"] == "reports/north.csv", "The grant covers the next."
        interrupt.approve(grant="write_file(path under reports)")
    elif interrupt.arguments.get("name") == "notes.txt":
        interrupt.deny("I still need it")
    else:
        interrupt.approve()


agentnotify_nb.configure(responder=read_and_answer)
