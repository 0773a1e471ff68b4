"""Work in other processes. It is gated there, and reported and asked about here.

A child's `Uplink` and its parent's `Hub` exchange tuples, in order, over any transport.
"""
