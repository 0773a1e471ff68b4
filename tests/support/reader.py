"""Run at a kernel's start, this answers the quickstart's prompts as its text suggests."""

import agentnotify_nb


def read_and_answer(interrupt):
    if interrupt.tool_name == "rename_file":
        interrupt.approve({"new_name": "q3_chart.png"})
    elif interrupt.arguments["name"] == "notes.txt":
        interrupt.deny("I still need it")
    else:
        interrupt.approve()


agentnotify_nb.configure(responder=read_and_answer)
