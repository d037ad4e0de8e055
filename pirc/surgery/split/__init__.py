"""Splits a whole training program into the forward and backward programs that Paddle runs.

parts.py      which ops and values play which role
spec.py       those roles as the user states them
naming.py     those roles as inferred from Paddle's own names
programs.py   building the two programs
footprint.py  the bytes that cross from one to the other
"""
