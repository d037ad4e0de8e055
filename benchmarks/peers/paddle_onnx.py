"""paddle_onnx.py FOLDER…: converts each FOLDER/model.json to FOLDER/peer.onnx, with paddle2onnx and then onnxslim."""

import os
import signal
import sys

import onnxruntime  # noqa: F401  (without it, onnxslim silently folds no constants)
import onnxslim
import paddle2onnx

_MOST_SECONDS = 120

for folder in sys.argv[1:]:
    # It ends the process on some models.
    if os.fork() == 0:
        try:
            signal.alarm(_MOST_SECONDS)
            paths = [os.path.join(folder, name) for name in ("model.json", "model.pdiparams", "raw.onnx", "peer.onnx")]
            paddle2onnx.export(*paths[:3], opset_version=17, optimize_tool=None)
            onnxslim.slim(*paths[2:])
        finally:
            os._exit(0)
    os.wait()
