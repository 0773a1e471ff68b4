"""The watchdog: a second process that tells the channels if this one is killed during a run.

`supervisor.py` and `process.py` run in the watched process. `waiter.py` is the second process,
which loads `report.py` only after a kill. `handover.py` is what passes between them.
"""
