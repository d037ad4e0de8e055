"""Type inference: the one analysis that knows what shape each value has.

inference.py   runs the ops' rules over a program, through regions, stacks and tensor arrays
declared.py    combines an inferred type with the declared one
mutation.py    which values change after they are made
ranks.py       which values have a rank that differs from run to run
retyping.py    the types to declare
input_sizes.py what the program needs of its inputs' sizes, and sizes that it takes
conditions.py  those needs in words
signature.py   its inputs and outputs, with their sizes
"""

from pirc.analysis.types.inference import TypeFault, Types

__all__ = ["TypeFault", "Types"]
