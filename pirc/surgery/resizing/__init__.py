"""Changing a size that an export baked into a program.

axes.py        which axes an op keeps apart, pairs, or works along
orders.py      where a size goes when a reshape merges axes
carriers.py    which axes carry a changing size, and how a running program can read it
reshaping.py   the shape that a reshape must have
constants.py   which constants may hold the old size, and which repeat along an axis
doubts.py      the reasons why a size cannot be changed safely
walk.py        the state of one walk over the program
shaping.py     what the ops that take a shape do with a size
pairing.py     what the ops that pair axes do with it
tracking.py    follows each size through the program, and plans the edits or refuses
planning.py    repeats that with other readings of the reshapes
edits.py       makes the edits
samples.py     runs the result, to see that the samples of a batch stay independent
pinning.py     marks the sizes that a pass has folded into a model
"""
