"""Trying someone else's model in ONNX Runtime."""

from collections.abc import Mapping
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from export.bundle import BundleError


def session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's have no base class
        raise BundleError(f"does not load in ONNX Runtime ({error})") from error


def run(model: Any, feed: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    try:
        return dict(zip((port.name for port in model.get_outputs()), model.run(None, feed), strict=True))
    except Exception as error:
        raise BundleError(f"fails on a picture ({error}); if it needs one size, export it with that fixed") from error
