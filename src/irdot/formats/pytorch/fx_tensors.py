"""Converting the tensors of a live model to tensor types and blobs."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import sympy
import torch

from irdot.formats.pytorch.symbols import parse_srepr
from irdot.formats.weight_copies import get_readonly_copy
from irdot.graph import NUMPY_NAMES, UNKNOWN, Blob, Dim, Tensor

_MAX_UNCACHED_BYTES = 1024  # up to this size, a new copy costs less than a cache entry
_DENSE_TYPES = (torch.Tensor, torch.nn.Parameter)


def get_tensor_type(example: Any) -> Tensor:
    """Return the type of `example`: a tensor, a fake tensor, or a `ShapeProp` record."""
    try:
        dims = [dim if type(dim) is int else _convert_dim(dim.node.expr) for dim in example.shape]
        return Tensor(tuple(dims), _convert_dtype(example.dtype))
    except AttributeError, RuntimeError:  # a nested tensor has no single shape
        return UNKNOWN


@lru_cache(maxsize=1024)
def _convert_dim(expr: Any) -> Dim:
    return parse_srepr(sympy.srepr(expr))


@lru_cache
def _convert_dtype(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return NUMPY_NAMES.get(name, name)


class _LazyTensorStore(NamedTuple):
    """A store for a non-CPU or non-contiguous tensor, which is copied only when it is read."""

    tensor: Any
    size: int

    def iter_decoded(self) -> Iterator[bytes]:
        yield _to_byte_array(self.tensor).tobytes()


def convert_tensor(tensor: Any, copy_weights: bool) -> tuple[Blob, Hashable]:
    """Return the blob of `tensor` and its storage key. Fake and packed tensors are unreadable."""
    size, dtype = tensor.numel() * tensor.element_size(), _convert_dtype(tensor.dtype)
    is_dense = (
        type(tensor) in _DENSE_TYPES and tensor.layout == torch.strided and not tensor.is_quantized
    )
    if not is_dense or tensor.is_meta:
        return Blob(size, dtype=dtype), id(tensor)
    if not size:
        return Blob(0, b"", dtype=dtype), id(tensor)
    storage_key = (tensor.device, tensor.data_ptr(), tensor.shape, tensor.stride(), dtype)
    if not copy_weights and not (tensor.is_cpu and tensor.is_contiguous()):
        return Blob(size, _LazyTensorStore(tensor, size), dtype=dtype), storage_key
    data = _to_byte_array(tensor)
    if size <= _MAX_UNCACHED_BYTES:
        return Blob(size, data.tobytes(), dtype=dtype), storage_key
    owner = None if data.ctypes.data == tensor.data_ptr() else tensor
    store = get_readonly_copy(data, owner) if copy_weights else memoryview(data).toreadonly()
    return Blob(size, store, dtype=dtype), storage_key


def _to_byte_array(tensor: Any) -> Any:
    """Return `tensor` as flat bytes, without a copy if possible, even under a fake tensor mode."""
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        flat = tensor.detach().cpu().resolve_conj().contiguous().as_strided([tensor.numel()], [1])
        return flat.view(torch.uint8).numpy()
