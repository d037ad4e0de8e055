"""Chooses the activations that a backward pass computes again, rather than have them kept.

graph.py        the forward ops that can run twice, and who needs their results
simulation.py   when each copy runs, and the peak that follows, for one choice
planning.py     the choice with the least peak, and the cheapest one that fits a budget
"""
