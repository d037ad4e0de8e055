"""Cutting a failing program down to the few ops that make it fail.

case.py        a program with its inputs, and its size
cutting.py     taking ops out, with their results as new inputs; bypassing them
regions.py     inlining branches and loops, and dropping what they carry
search.py      which candidates to try, and in which order
judges.py      whether a candidate still fails: by a command, or by a pipeline
in_paddle.py   whether it fails in Paddle, and which op and pass are to blame
curing.py      working around a fault that Paddle shows on those few ops
anonymizing.py replacing the user's numbers with generated ones
reproducer.py  the folder for a bug report
"""
