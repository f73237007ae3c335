"""The ONNX Runtime session. Only the worker process imports this module."""

from typing import Any

import onnxruntime

_LEVELS = onnxruntime.GraphOptimizationLevel
_LEVELS_BY_NAME = {
    "none": _LEVELS.ORT_DISABLE_ALL,
    "basic": _LEVELS.ORT_ENABLE_BASIC,
    "extended": _LEVELS.ORT_ENABLE_EXTENDED,
    "all": _LEVELS.ORT_ENABLE_ALL,
}
_DEFAULTS = {
    "session.qdq_matmulnbits_accuracy_level": "1",  # do not quantize the activations
    "session.intra_op.allow_spinning": "0",  # the other model runs concurrently
}
_FATAL_SEVERITY = 4  # errors are also raised as exceptions

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(_FATAL_SEVERITY)


class OrtSession:
    def __init__(
        self, path: str, device: str | None, config: dict[str, str], skip_optimizations: bool
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_SEVERITY
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        level = config.pop("graph_optimization_level", "none" if skip_optimizations else "all")
        if level.lower() not in _LEVELS_BY_NAME:
            raise ValueError(
                f"graph_optimization_level must be one of {', '.join(_LEVELS_BY_NAME)}"
            )
        options.graph_optimization_level = _LEVELS_BY_NAME[level.lower()]
        session_config = {key: value for key, value in config.items() if "." in key}
        for key, value in (_DEFAULTS | session_config).items():
            options.add_session_config_entry(key, value)
        provider = _find_provider(device or "CPU")
        provider_options = {
            key: value for key, value in config.items() if key not in session_config
        }
        name = provider.removesuffix("ExecutionProvider")
        if provider_options and name == "CPU":
            supported = "graph_optimization_level, and keys such as session.disable_prepacking"
            raise ValueError(
                f"unknown config key {next(iter(provider_options))}; the CPU supports {supported}"
            )
        self._session = onnxruntime.InferenceSession(path, options, [(provider, provider_options)])
        self.description = f"ONNX Runtime on {name}"

    def run(self, inputs: list[Any]) -> list[Any]:
        names = [spec.name for spec in self._session.get_inputs()]
        return list(self._session.run(None, dict(zip(names, inputs))))


def _find_provider(device: str) -> str:
    """Return the provider for `device`. ``CUDA`` is short for ``CUDAExecutionProvider``."""
    providers: list[str] = onnxruntime.get_available_providers()
    for provider in providers:
        if provider.lower() in (device.lower(), f"{device.lower()}executionprovider"):
            return provider
    names = ", ".join(provider.removesuffix("ExecutionProvider") for provider in providers)
    raise ValueError(f"unknown device {device}; available devices: {names}")
