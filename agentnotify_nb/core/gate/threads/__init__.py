"""Carrying a run and its rules into the threads, pools and queues that work for it."""
