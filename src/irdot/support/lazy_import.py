"""References to functions and classes whose modules are imported on first use."""

from importlib import import_module
from typing import Any


class LazyReference:
    """A dotted name. Attribute access extends it, and a call imports and calls its target.

    Bind it in the `else` branch of `if TYPE_CHECKING: import ...`, so that mypy checks the targets.

    >>> LazyReference("os").path.splitext("model.onnx")
    ('model', '.onnx')
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> LazyReference:
        if attribute.startswith("_"):  # introspection looks for attributes such as `__wrapped__`
            raise AttributeError(attribute)
        return LazyReference(f"{self._name}.{attribute}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _import_target(self._name)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle as the target, so that only the receiving process imports its module."""
        return _import_target, (self._name,)


def _import_target(name: str) -> Any:
    module_name, _, attribute = name.rpartition(".")
    return getattr(import_module(module_name), attribute)
