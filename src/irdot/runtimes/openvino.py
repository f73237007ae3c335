"""The OpenVINO session. Only the worker process imports this module."""

from typing import Any

import openvino
from openvino.preprocess import PrePostProcessor

# By default, the plugins compute in bf16 or f16, and quantize activations and the KV cache.
_FULL_PRECISION = {
    "INFERENCE_PRECISION_HINT": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
    "KV_CACHE_PRECISION": "f32",
}
_CORE = openvino.Core()


class OpenVinoSession:
    def __init__(
        self, path: str, device: str | None, config: dict[str, str], skip_optimizations: bool
    ) -> None:
        device = device or "CPU"
        supported = _CORE.get_property(device, "SUPPORTED_PROPERTIES")
        defaults = {key: value for key, value in _FULL_PRECISION.items() if key in supported}
        if "INFERENCE_PRECISION_HINT" in config:  # an f32 cache would differ from real use
            defaults.pop("KV_CACHE_PRECISION", None)
        # The CPU's integer kernels return intermediate tensors without their scales.
        if skip_optimizations and device == "CPU":
            defaults["LP_TRANSFORMS_MODE"] = "NO"
        compiled = _CORE.compile_model(
            _convert_io_to_numpy_dtypes(_CORE.read_model(path)), device, defaults | config
        )
        self._request = compiled.create_infer_request()
        self.description = f"OpenVINO on {device}"
        if "INFERENCE_PRECISION_HINT" in supported:  # the device may not support the hint
            precision = compiled.get_property("INFERENCE_PRECISION_HINT")
            self.description += f" in {precision.get_type_name()}"

    def run(self, inputs: list[Any]) -> list[Any]:
        self._request.reset_state()
        self._request.infer(dict(enumerate(inputs)), share_inputs=False, share_outputs=True)
        tensors = self._request.output_tensors
        return [t.str_data if t.element_type == openvino.Type.string else t.data for t in tensors]


def _convert_io_to_numpy_dtypes(model: Any) -> Any:
    """Return `model` with f32 for inputs and outputs of float types that numpy lacks, as bf16."""

    def needs_conversion(port: Any) -> bool:
        dtype = port.get_element_type()
        return bool(dtype.is_real()) and dtype.get_type_name() not in ("f16", "f32", "f64")

    if not any(map(needs_conversion, (*model.inputs, *model.outputs))):
        return model
    processor = PrePostProcessor(model)
    for ports, get_port_info in (
        (model.inputs, processor.input),
        (model.outputs, processor.output),
    ):
        for index, port in enumerate(ports):
            if needs_conversion(port):
                get_port_info(index).tensor().set_element_type(openvino.Type.f32)
    return processor.build()
