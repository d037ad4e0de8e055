"""Running an ONNX file in ONNX Runtime, on the CPU and in this process."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Mapping
from typing import Any

from pirc.engines import DEFAULT_TIMEOUT_SECONDS
from pirc.errors import Location, PirError
from pirc.files import blaming


class RuntimeFailure(Exception):
    """ONNX Runtime threw, or did not end in time."""


def import_onnx(place: Location | None) -> Any:
    """Import the `onnx` package. If it is not installed, raise an error at `place` that says how to install it."""
    try:
        import onnx
    except ImportError:
        raise _not_installed(place, "onnx") from None
    return onnx


def _not_installed(place: Location | None, package: str) -> PirError:
    return PirError(place, f"this needs the {package} package", remedy="install it with: pip install 'pirc[onnx]'")


class OnnxFile:
    """A parsed ONNX file that can be run. `proto` does not include any external weights."""

    def __init__(self, path: str, place: Location | None = None, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> None:
        self.path, self.place, self._timeout = path, place or Location(path), timeout
        self._onnx = import_onnx(self.place)
        try:
            import onnxruntime
        except ImportError:
            raise _not_installed(self.place, "onnxruntime") from None
        from google.protobuf.message import DecodeError

        self._runtime, self.title = onnxruntime, f"ONNX Runtime {onnxruntime.__version__}"
        self._session: Any = None
        try:
            with blaming(path, "read"):
                self.proto = self._onnx.load(path, "protobuf", load_external_data=False)
        except DecodeError:
            raise PirError(self.place, "this is no ONNX file, or it is damaged") from None
        if not self.proto.graph.output:
            raise PirError(self.place, "this is no ONNX file, or it has no output")
        weights = {tensor.name for tensor in self.proto.graph.initializer}
        self.input_names = [port.name for port in self.proto.graph.input if port.name not in weights]
        self.output_names = [port.name for port in self.proto.graph.output]

    def run(self, inputs: Mapping[str, Any]) -> list[Any]:
        """Run the model and return its outputs in order. Raises RuntimeFailure."""
        self._session = self._session or self._started(self.path)
        return self._outputs(self._session, inputs)

    def tensors(self, inputs: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
        """Run the model, and return its outputs and the named tensors of the main graph.

        ONNX Runtime fuses nothing across those tensors.
        """
        ports, count = self.proto.graph.output, len(self.output_names)
        extra = [name for name in names if name not in self.output_names]
        ports.extend(map(self._onnx.helper.make_empty_tensor_value_info, extra))
        data = self.proto.SerializeToString()
        del ports[count:]
        return dict(zip([*self.output_names, *extra], self._outputs(self._started(data), inputs), strict=True))

    def _started(self, model: str | bytes) -> Any:
        options = self._runtime.SessionOptions()
        options.log_severity_level = 4  # what it throws is reported, and need not be logged too
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if isinstance(model, bytes):
            folder = os.path.dirname(os.path.realpath(self.path))
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
        try:
            return self._runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:  # its errors share no class
            raise RuntimeFailure(f"cannot load it: {_summary(error)}") from None

    def _outputs(self, session: Any, inputs: Mapping[str, Any]) -> list[Any]:
        options = self._runtime.RunOptions()
        options.log_severity_level = 4
        timer = threading.Timer(self._timeout, setattr, (options, "terminate", True))
        timer.start()
        try:
            return list(session.run(None, {name: inputs[name] for name in self.input_names}, options))
        except Exception as error:
            words = f"has not ended after {self._timeout:g} s" if options.terminate else f"throws: {_summary(error)}"
            raise RuntimeFailure(words) from None
        finally:
            timer.cancel()


def _summary(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())
