"""Runs programs in real Paddle, in another process, and ONNX files in ONNX Runtime (onnxruntime.py).

client.py   starts the user's Python and asks it to run saved models
worker.py   what runs there: it needs Paddle and NumPy, and nothing of pirc
packing.py  makes a saved model of any program
"""

# `predictor` is paddle.inference without oneDNN, and `onednn` is paddle.inference with it.
ENGINES = ("executor", "predictor", "onednn")
DEFAULT_TIMEOUT_SECONDS = 120
