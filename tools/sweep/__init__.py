"""Holds pirc's envelopes against real Paddle, on small graphs: single ops, chains that fuse, and random ones.

graph.py    builds a graph op by op, and runs each op as it is added
steps.py    every op that oneDNN places or fuses, and some that it does not, over their attributes
plans.py    which chains of steps are swept
judge.py    runs many graphs as one model, and finds those that go wrong
"""
