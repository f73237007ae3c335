"""Patterns of the names that exporters and converters generate, which survive conversion.

A counter is a number that a tool appended to make a name unique. It has three placeholders:

    Add_#          in a name pattern, by which names are compared regardless of their counters
    Add_~3fa2c1    in a snapshot's node names: a checksum of the node's use, which is stable
    Add_~0         in a snapshot's tensor names and fused layer names, which need not be unique

The last two are called masked counters, and count as counters when a snapshot is read back.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_OP_NAMES = (
    "Constant|Const|Parameter|Result|Convert|Cast|Add|Subtract|Sub|Multiply|Mul|Divide|Div|Power|Pow"
    "|MatMul|Gemm|Convolution|Conv|Relu|ReLU|Sigmoid|Tanh|Softmax|Reshape|Transpose|Squeeze"
    "|Unsqueeze|Concat|Split|Slice|Gather|ShapeOf|Shape|Broadcast|Identity|Assign|ReadValue"
)
# The number in Constant_39622, Add_3, data_add_2314, onnx::MatMul_712 or val_12. A short number
# after an unknown word, as in Block_1 or conv_2, is user-defined. Group 1 is the prefix, and
# group 2 the counter.
_COUNTER = re.compile(
    rf"((?<![A-Za-z0-9])(?:(?:{_OP_NAMES}|data_add|data_mul|_v|val|unk_)_|[A-Z][A-Za-z0-9]*_(?=[0-9]{{3}}|~)))"
    r"([0-9]+|~[0-9a-f]+)"
)
# Model Optimizer puts counters at other positions, and omits the first of each sequence:
# Mul_12/Fused_Mul_, Mul_/Fused_Mul_, weights123_const, reverse_input_channels45.
# These two patterns are compiled on first use, because most commands do not need them.
_MO_COUNTER = (
    r"(?<=_)(?:~[0-9a-f]+|[0-9]*)(?=/Fused_)|(?:(?:~[0-9a-f]+|[0-9]{2,40})_const){1,8}$"
    r"|(?<=reverse_input_channels)[0-9]+"
)
# The number in conv/weights1234. Model Optimizer recreates constants after every pass.
_MO_COPY = r"(?<=[a-z])[0-9]{3,}$"
# The number in 712 or 712/Cast. In the fused layer names of an execution graph it may be "_~0".
_BARE_NUMBER = re.compile(r"(?:[0-9]+|_?~[0-9a-f]+)(?=$|[/.:_])")
# A name pattern without a user-defined part: #, Add_#, onnx::MatMul_#, Constant_#_compressed.
_FULLY_GENERATED = re.compile(
    r"(?:(?:onnx::|node_)?[A-Za-z0-9]*_|_v_|unk__|data_(?:add|mul)_)?#(?:[.:_][0-9#]+|_compressed)?"
)
_FRAMEWORK_OP = re.compile(r"/(?:aten|prim|ov_ext)::\w+(?=/)")  # in fc/aten::linear/MatMul
_PARAMETER_SUFFIX = re.compile(r"\.(?:weight|bias|running_mean|running_var)\w*$")
# In ONNX metadata: Python lists, as text, of the enclosing modules' paths and of their classes.
_HIERARCHY_KEYS = ("pkg.torch.onnx.name_scopes", "pkg.torch.onnx.class_hierarchy")
MODULE_STACK_KEY = "nn_module_stack"  # in a PyTorch node's rt_info: (path, class) of each module
EMPTY_MODULE_STACK = "_empty_nn_module_stack_from_metadata_hook"  # PyTorch's placeholder
_MIN_UNSTABLE_DIGITS = 3  # after a module path, as in fc/Add_3, shorter counters are stable


@lru_cache(maxsize=1 << 16)
def get_name_pattern(name: str, op: str = "") -> str:
    """Return `name` with ``#`` for each counter, or "" if no part of it is user-defined."""
    if op == "Const" and "/" in name:
        name = re.sub(_MO_COPY, "#", name)
    if "_" in name:
        if "_const" in name or "/Fused_" in name or "reverse_" in name:
            name = re.sub(_MO_COUNTER, "#", name)
        name = _COUNTER.sub(r"\1#", name)
        stem, _, number = name.rpartition("_")
        if op[:1].isupper() and stem.endswith(op) and _BARE_NUMBER.fullmatch(number):
            name = f"{stem}_#"
    if match := _BARE_NUMBER.match(name):
        name = "#" + name[match.end() :]
    return "" if not name or ("#" in name and _FULLY_GENERATED.fullmatch(name)) else name


def is_generated(name: str, op: str = "") -> bool:
    """Return whether `name` is empty or contains a counter."""
    return not name or get_name_pattern(name, op) != name


def mask_counters(name: str, op: str, placeholder: str) -> str:
    """Return `name` with ``~placeholder`` for each counter that varies between conversions."""
    if not is_generated(name, op):
        return name

    def mask_counter(match: re.Match[str]) -> str:
        op_prefix, counter = match.groups()
        is_stable = match.start() > 0 and len(counter) < _MIN_UNSTABLE_DIGITS
        return match[0] if is_stable or counter[0] == "~" else f"{op_prefix}~{placeholder}"

    name = _COUNTER.sub(mask_counter, name)
    stem, _, number = name.rpartition("_")
    return f"{stem}_~{placeholder}" if stem == op and number.isdigit() else name


def mask_io_name(name: str) -> str:
    """Mask only OpenVINO's placeholder names, since callers use input and output names."""
    return re.sub(r"^(Parameter|Result)_(?:[0-9]+|~[0-9a-f]+)$", r"\1_~0", name)


def strip_runtime_suffix(name: str) -> str:
    """Return ``t`` for ``t_quantized`` or ``t_nchwc``, ONNX Runtime's replacements of tensor t."""
    return name.removesuffix("_quantized").removesuffix("_nchwc")


def strip_framework_op(name: str) -> str:
    """Return ``fc/MatMul`` for ``fc/aten::linear/MatMul``, whose middle part repeats the op."""
    return _FRAMEWORK_OP.sub("", name) if "::" in name else name


def parse_module_classes(metadata: Mapping[str, Any]) -> dict[str, str]:
    """Return the class name by module path, as PyTorch's exporter recorded it in `metadata`."""
    if isinstance(stack := metadata.get(MODULE_STACK_KEY), tuple):
        return {entry[0]: str(entry[-1]) for entry in stack if isinstance(entry, tuple) and entry}
    modules, classes = (
        re.findall(r"'([^']*)'", str(metadata.get(key, ""))) for key in _HIERARCHY_KEYS
    )
    # The last entry of each list describes the op itself, and not a module.
    return {module: name.rpartition(".")[2] for module, name in zip(modules[:-1], classes)}


@lru_cache(maxsize=1 << 16)
def parse_module_path(name: str, op: str) -> str:
    """Return the module path that the node name `name` contains, or "".

    Each of these names gives ``layers.3.mlp``:

        /layers.3/mlp/MatMul                      PyTorch's TorchScript exporter for ONNX
        /layers/layers.3/mlp/MatMul_1             the same, within a Sequential
        __module.layers.3.mlp/aten::linear/Add    OpenVINO's converter
        self.layers.3.mlp.weight                  a parameter
        layers.3.mlp                              a layer that is named after its module
    """
    if name.startswith(("__module.", "self.")):
        scope = name.partition(".")[2].partition("/")[0]
        return scope.rpartition(".")[0] if name.startswith("self.") else scope
    *scopes, _ = name.split("/")
    if not scopes:
        if is_generated(name, op) or "." not in name:
            return ""
        return _PARAMETER_SUFFIX.sub("", name)
    path: list[str] = []
    for scope in scopes:
        if "::" in scope or is_generated(scope):
            continue
        if path and scope.startswith(f"{path[-1]}."):
            path.pop()
        path.append(scope)
    return _PARAMETER_SUFFIX.sub("", ".".join(path))
