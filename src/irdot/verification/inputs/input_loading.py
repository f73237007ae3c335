"""Reading the user's samples, and casting their arrays to the types of a model's inputs."""

import io
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np

from irdot.errors import LoadError, UsageError
from irdot.graph import DTYPES, LFS_POINTER_PREFIX, Graph, are_incompatible, format_shape
from irdot.graph.codec import Array
from irdot.graph.interface import IOSpec
from irdot.support.limits import MAX_INPUT_BYTES
from irdot.support.text_formatting import format_bytes, format_count, format_list, truncate_middle

# A path of an .npz or .npy file, an array, a tuple of arrays or a mapping of them by name is one
# sample, and a list holds several.
Inputs = Any

_INVALID_FILE_MESSAGE = "not an .npz or .npy file of plain arrays; save one with numpy.savez"
_OBJECT_ARRAY_MESSAGE = (
    "an array of dtype object needs unpickling, which irdot never does; "
    "save a file of plain arrays, with astype(str) for text"
)
_MAX_CAUSE_CHARS = 200  # numpy quotes a whole header
_PIPE_CHUNK_BYTES = 1 << 24


class Sample(NamedTuple):
    source: str  # its name in error messages
    arrays: Mapping[str, Array] | Sequence[Array]


class _LazyArrays(Mapping[str, Array]):
    """Reads each array on first access, so that one which no input needs cannot fail a run."""

    def __init__(self, names: Iterable[str], read_array: Callable[[str], Array]) -> None:
        self._arrays: dict[str, Array | None] = dict.fromkeys(names)
        self._read_array = read_array

    def __getitem__(self, name: str) -> Array:
        if self._arrays[name] is None:
            self._arrays[name] = self._read_array(name)
        return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def read_samples(inputs: Inputs, input_count: int) -> list[Sample]:
    """Return the samples in `inputs`. A list of `input_count` arrays is a single sample."""
    is_single_sample = not isinstance(inputs, list | tuple) or (
        len(inputs) == input_count
        and not any(isinstance(item, str | os.PathLike | Mapping | tuple | list) for item in inputs)
    )
    items = [inputs] if is_single_sample else list(inputs)
    if not items:
        raise UsageError("inputs is an empty list; pass None for synthetic inputs")
    return [
        _read_sample(item, f"sample {index + 1}" if len(items) > 1 else "the inputs")
        for index, item in enumerate(items)
    ]


def _read_sample(item: Any, source: str) -> Sample:
    if isinstance(item, str | os.PathLike):
        return Sample(os.fspath(item), _read_file(Path(item)))
    if isinstance(item, Mapping):
        keys = {str(key): key for key in item}
        return Sample(source, _LazyArrays(keys, lambda name: _get_array(item, keys[name], source)))
    return Sample(source, list(map(np.asarray, item if isinstance(item, tuple | list) else [item])))


def _get_array(mapping: Mapping[Any, Any], key: Any, source: str) -> Array:
    try:
        return np.asarray(mapping[key])
    except (ValueError, TypeError) as error:
        cause = truncate_middle(str(error), _MAX_CAUSE_CHARS)
        raise UsageError(f"{source}: '{key}' cannot be read as an array ({cause})") from error


def _read_file(path: Path) -> Mapping[str, Array] | Sequence[Array]:
    """Return the arrays of an .npy or .npz file. Nothing is unpickled, since that runs code."""
    with _translate_errors(str(path)), path.open("rb") as file:
        if file.seekable():
            open_file: Callable[[], Any] = partial(path.absolute().open, "rb")
        else:
            open_file = partial(io.BytesIO, bytes(_read_pipe(file)))
    with _translate_errors(str(path)), open_file() as stream:
        head = stream.read(len(LFS_POINTER_PREFIX))
        if head == LFS_POINTER_PREFIX:
            raise LoadError("this is a Git LFS pointer, not the inputs; run `git lfs pull`")
        if not head.startswith(b"PK"):  # the signature of a zip archive
            _check_size_limit(stream.seek(0, io.SEEK_END))
            return [_read_npy(stream)]
        with zipfile.ZipFile(stream) as archive:
            members = {name.removesuffix(".npy"): name for name in archive.namelist()}
            if members and not any(name.endswith(".npy") for name in members.values()):
                raise LoadError(_INVALID_FILE_MESSAGE)  # such as a checkpoint of PyTorch
    total_bytes = 0

    def read_member(name: str) -> Array:
        nonlocal total_bytes
        with (
            _translate_errors(f"{path}: '{name}'"),
            open_file() as stream,
            zipfile.ZipFile(stream) as archive,
        ):
            entry = archive.getinfo(members[name])
            # numpy uses only these methods. zipfile would unpack others beyond their declared size.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise LoadError(_INVALID_FILE_MESSAGE)
            _check_size_limit(total_bytes + entry.file_size)
            total_bytes += entry.file_size
            with archive.open(entry) as member:
                return _read_npy(member)

    is_unnamed = list(members) == [f"arr_{index}" for index in range(len(members))]
    return list(map(read_member, members)) if is_unnamed else _LazyArrays(members, read_member)


@contextmanager
def _translate_errors(source: str) -> Iterator[None]:
    """Turn any failure into a LoadError that starts with `source`."""
    try:
        yield
    except OSError as error:
        raise LoadError(f"{source}: {error.strerror or error}") from error
    except LoadError as error:
        raise LoadError(f"{source}: {error}") from error
    except Exception as error:  # numpy, zipfile and zlib raise different exception types
        if str(error).startswith("Object arrays"):
            raise LoadError(f"{source}: {_OBJECT_ARRAY_MESSAGE}") from error
        cause = truncate_middle(str(error), _MAX_CAUSE_CHARS)
        raise LoadError(f"{source}: {_INVALID_FILE_MESSAGE} ({cause})") from error


def _read_pipe(pipe: BinaryIO) -> bytearray:
    content = bytearray()
    while chunk := pipe.read(_PIPE_CHUNK_BYTES):
        content += chunk
        _check_size_limit(len(content))
    return content


def _read_npy(file: IO[bytes]) -> Array:
    file.seek(0)
    if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX:
        raise LoadError(_INVALID_FILE_MESSAGE)
    file.seek(0)
    array: Array = np.lib.format.read_array(file, allow_pickle=False)
    _check_size_limit(array.size)  # zero-width elements need memory only once they are cast
    return array


def _check_size_limit(byte_count: int) -> None:
    if byte_count > MAX_INPUT_BYTES:
        raise LoadError(f"holds more than {format_bytes(MAX_INPUT_BYTES)}, which is irdot's limit")


def order_arrays(
    sample: Sample, specs: Sequence[IOSpec], aliases: Sequence[set[str]], title: str
) -> list[Array]:
    """Return the arrays of `sample` in the order of `specs`, looked up by name or `aliases`."""
    inputs_text = format_list([f"{spec.name} {spec.tensor}" for spec in specs], 12)
    expectation = f"{title} takes {inputs_text or 'none'}"
    if not isinstance(sample.arrays, Mapping):
        if len(sample.arrays) != len(specs):
            count_text = format_count(len(sample.arrays), "array")
            raise UsageError(f"{sample.source}: {count_text} unnamed, but {expectation}")
        return list(sample.arrays)
    arrays = []
    for spec, names in zip(specs, aliases):
        matching_names = [name for name in (spec.name, *sorted(names)) if name in sample.arrays]
        if not matching_names:
            available_names = format_list(list(sample.arrays), 12) or "nothing"
            raise UsageError(
                f"{sample.source}: '{spec.name}' is not among {available_names}; {expectation}"
            )
        arrays.append(sample.arrays[matching_names[0]])
    return arrays


def cast_input(array: Array, spec: IOSpec, model: Graph, source: str) -> Array:
    """Return `array` in the dtype of `spec`. Raise if it loses anything but precision."""
    actual_type = f"{array.dtype.name}{format_shape(array.shape)}"
    message = f"{source}: '{spec.name}' is {actual_type}, but {model.title} takes {spec.tensor}"
    if are_incompatible(array.shape, spec.tensor.shape):
        raise UsageError(message)
    dtype = get_numpy_dtype(spec.tensor.dtype)
    if dtype is None or dtype == array.dtype:
        return np.require(array, requirements="C")
    drops_imaginary_part = array.dtype.kind == "c" and dtype.kind != "c"
    is_non_numeric = array.dtype.kind in "VMm"  # records and times
    if (dtype.kind == "O") != (array.dtype.kind in "OSU") or drops_imaginary_part or is_non_numeric:
        raise UsageError(message)
    with np.errstate(all="ignore"):
        converted = array.astype(str if dtype.kind == "O" else dtype, order="C")
    if dtype.kind in "biu" and not np.array_equal(converted, array):
        raise UsageError(f"{message}, which cannot hold these values")
    if dtype.kind in "fc" and array.dtype.kind in "iufc":
        overflowed = array[np.isfinite(array) & ~np.isfinite(converted)]
        if overflowed.size:
            raise UsageError(f"{message}, in which {overflowed[0]} would overflow to infinity")
    return converted


def get_numpy_dtype(dtype: str | None) -> Any:
    return np.dtype(DTYPES[dtype].numpy) if dtype in DTYPES else None
