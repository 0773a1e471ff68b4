"""Agents and guarded functions in child processes: `multiprocessing` children and Dask workers.

The parent sends its rules to each child, which evaluates its own tool calls. The child sends its
events and prompts to the parent, which has the journal, the backends and the front end. Answers,
Pause and Stop go back to the child. The two ends of such a link are `child.ParentLink` and
`parent.ChildLink`, and they exchange the structs in `messages`.
"""
