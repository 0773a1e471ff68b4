"""Work in other processes. It is gated there, and reported and asked about here.

A child's `ParentLink` and its parent's `ChildLinks` exchange tuples, in order, over any transport.
"""
