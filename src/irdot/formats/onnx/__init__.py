"""Reading, writing and validating ONNX models. Requires the `onnx` extra."""

from importlib.util import find_spec

from irdot.errors import LoadError

if find_spec("onnx") is None:
    raise LoadError(
        "reading ONNX needs the onnx package; run `pip install onnx`, or install irdot[onnx]"
    )
