"""The NumPy interpreter, and checking that two programs do the same.

kernels/        what each op computes
call.py         one op: types, and which buffer each result is
interpreter.py  a program: `run`, `Interpreter`, and `evaluate` for one op
seeding.py      generated inputs, valid by domains.py and settings.py
equivalence.py  `compare`, with tolerance.py to judge and tracing.py to explain
"""
