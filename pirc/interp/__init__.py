"""The NumPy interpreter.

kernels/        what each op computes
call.py         one op: types, and which buffer each result is
interpreter.py  a program: `run`, `Interpreter`, and `evaluate` for one op
ranks.py        the programs of several ranks, run together
"""
