"""Exports a program to ONNX.

graph.py      the graph that is being built: it folds constants, shares equal nodes, and knows where each size is held
wires.py      a tensor of that graph, with NumPy's operators
standard.py   what the standard and ONNX Runtime have: opsets, element types, and what the simple operators compute
registry.py   how a function becomes the mapping of an op; ops/ holds the mappings, by family
writer.py     walks the program: regions.py maps `if` and `while`, and writes.py follows inplace ops
refusals.py   the error that names every op in the way
saving.py     names the nodes, and writes the protobuf and its external data. Only it imports `onnx`.
"""

LEAST_OPSET = 13
DEFAULT_OPSET = 17
MOST_OPSET = 25  # the newest that the mappings were tested in
