"""Generating seeded synthetic inputs from a model's interface and first layers."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

# Imported before any runtime starts: its extension modules swallow an interrupt while they load.
from numpy.random import default_rng

from irdot.analysis.constants.constant_operands import (
    ConstantOperand,
    get_int_attribute,
    iter_constant_operands,
)
from irdot.errors import UsageError
from irdot.graph import (
    DYNAMIC,
    Dims,
    Graph,
    are_incompatible,
    clamp_to_bounds,
    format_shape,
    is_static,
)
from irdot.graph.codec import Array
from irdot.graph.interface import IOSpec
from irdot.support.limits import MAX_INPUT_BYTES
from irdot.support.text_formatting import format_bytes, format_list
from irdot.verification.inputs.input_loading import get_numpy_dtype

_MAX_OPS_TO_FIRST_LAYER = 24  # visited in the search for the first layer after an input
# A float vector of at most this length is assumed to hold hyperparameters, such as a temperature.
_MAX_HYPERPARAMETER_COUNT = 8
_ASSUMED_ELEMENT_BYTES = 4  # for the check against `MAX_INPUT_BYTES`


class DefaultDims(NamedTuple):
    """The sizes that dynamic dims get."""

    batch: int
    sequence_length: int
    image_size: int


# A batch of 1 hides faults that mix rows, and a leading dim may be the steps of a recurrence.
# But a model may support only one size without declaring it, or need a larger image.
DEFAULT_DIM_ATTEMPTS = tuple(
    DefaultDims(batch, length, side)
    for length, side in ((16, 64), (128, 224), (4, 32), (4000, 512))
    for batch in (2, 1)
)


class ModelInput(NamedTuple):
    """An input of a model."""

    model: Graph
    spec: IOSpec


def collect_aliases(group: Sequence[ModelInput]) -> set[str]:
    """Return all names of `group`, which has the matching input of each model."""
    return {name for _, spec in group for name in (spec.name, *spec.names)}


def resolve_input_shapes(
    input_groups: Sequence[Sequence[ModelInput]], shapes: Mapping[str, Sequence[int]]
) -> dict[int, Dims]:
    """Return `shapes` by the index of the input group that each name refers to."""
    fixed_shapes: dict[int, Dims] = {}
    for name, sizes in shapes.items():
        indices = [i for i, group in enumerate(input_groups) if name in collect_aliases(group)]
        if not indices:
            names = format_list([group[0].spec.name for group in input_groups], 12) or "none"
            raise UsageError(f"no input is called '{name}'; there are {names}")
        fixed_shapes[indices[0]] = shape = tuple(map(int, sizes))
        for model, spec in input_groups[indices[0]]:
            if are_incompatible(shape, spec.tensor.shape) or min(shape, default=0) < DYNAMIC:
                problem = f"{format_shape(shape)} does not fit input '{spec.name}'"
                raise UsageError(f"{model.title}: {problem}, which is {spec.tensor}")
    return fixed_shapes


def generate_inputs(
    input_groups: Sequence[Sequence[ModelInput]],
    fixed_shapes: Mapping[int, Dims],
    default_dims: DefaultDims,
) -> list[Array]:
    """Return an array for each of `input_groups`, which are the matched inputs of the models."""
    # The fixed shape of the highest rank sets the batch and the length of the other inputs.
    leading_shape = max(fixed_shapes.values(), key=len, default=())
    if len(leading_shape) > 1 and isinstance(leading_shape[0], int) and leading_shape[0] > 0:
        default_dims = default_dims._replace(batch=leading_shape[0])
    if len(leading_shape) == 2 and isinstance(leading_shape[1], int) and leading_shape[1] > 0:
        default_dims = default_dims._replace(sequence_length=leading_shape[1])
    # The sizes of named dims. A string with ".." is a range of sizes and not a name.
    symbols = {
        dim: size
        for index, shape in fixed_shapes.items()
        for dim, size in zip(input_groups[index][0].spec.tensor.shape or (), shape)
        if isinstance(dim, str) and ".." not in dim and isinstance(size, int) and size >= 0
    }
    shapes = [
        _choose_shape(group, fixed_shapes.get(i), default_dims, symbols)
        for i, group in enumerate(input_groups)
    ]
    total_bytes = sum(_ASSUMED_ELEMENT_BYTES * math.prod(shape) for shape in shapes)
    if total_bytes > MAX_INPUT_BYTES:
        limit = format_bytes(MAX_INPUT_BYTES)
        raise UsageError(
            f"synthetic inputs of {format_bytes(total_bytes)} exceed the limit of {limit}"
        )
    length = max(
        [shape[-1] for shape in shapes if len(shape) == 2], default=default_dims.sequence_length
    )
    max_element_count = max(map(math.prod, shapes), default=0)
    return [
        _generate_values(group, shape, length, max_element_count)
        for group, shape in zip(input_groups, shapes)
    ]


def _choose_shape(
    group: Sequence[ModelInput],
    fixed_shape: Dims | None,
    default_dims: DefaultDims,
    symbols: Mapping[str, int],
) -> tuple[int, ...]:
    known_shapes = [
        shape
        for shape in (fixed_shape, *[model_input.spec.tensor.shape for model_input in group])
        if shape is not None
    ]
    name = group[0].spec.name
    if not known_shapes:
        raise UsageError(
            f"the rank of '{name}' is unknown; give --inputs or --input-shape {name}=DIMS"
        )
    rank = len(known_shapes[0])
    channels = _infer_channel_dims(group[0], rank)
    is_cache = any(word in name.lower() for word in ("past", "cache")) and rank > 2
    is_image = rank > 3 and "mask" not in name.lower()
    may_be_batched = rank > 1 or _is_per_batch(name)
    shape = []
    for axis, dims in enumerate(zip(*[shape for shape in known_shapes if len(shape) == rank])):
        static_sizes = [dim for dim in dims if is_static(dim)]
        static_sizes += [symbols[dim] for dim in dims if dim in symbols]
        dim_names = " ".join(dim.lower() for dim in dims if isinstance(dim, str))
        if static_sizes:
            size = int(static_sizes[0])
        elif "batch" in dim_names or (axis == 0 and may_be_batched and "seq" not in dim_names):
            size = default_dims.batch
        elif is_cache:
            size = 0
        else:
            size = channels.get(axis) or (
                default_dims.image_size if is_image else default_dims.sequence_length
            )
        shape.append(size if static_sizes else reduce(clamp_to_bounds, dims, size))
    return tuple(shape)


def _is_per_batch(name: str) -> bool:
    """Return whether a vector `name` has one item per batch row: beam_idx, lengths, speaker id."""
    return any(word in name.lower() for word in ("beam", "len", "sid", "speaker"))


def _iter_first_layer_weights(model_input: ModelInput) -> Iterator[ConstantOperand]:
    """Yield the weights of the layers that `model_input` reaches through affine or layout ops."""
    graph, worklist = model_input.model, [model_input.spec.node.key]
    for key in worklist:
        for edge in graph.consumers[key]:
            node = graph.nodes[edge.target]
            weights = [o for o in iter_constant_operands(graph, node) if o.is_layer_weights]
            if len(weights) > 1 and not node.spec.mac_formula and edge.target_port:
                yield weights[-1]  # a fused embedding has words, positions and segments
            else:
                yield from weights[:1]
            is_transparent = node.spec.family in ("layout", "quantization") or node.spec.affine
            if (
                is_transparent
                and not weights
                and not node.spec.reads_shape_only
                and len(worklist) < _MAX_OPS_TO_FIRST_LAYER
            ):
                worklist.append(node.key)


def _infer_channel_dims(model_input: ModelInput, rank: int) -> dict[int, int]:
    """Return the size of the channel dim by its axis, if the first layer's weights fix it."""
    for weights in _iter_first_layer_weights(model_input) if rank > 1 else ():
        shape, spec = weights.tensor.shape or (), weights.consumer.spec
        if not shape or not all(isinstance(dim, int) for dim in shape):
            continue
        if spec.shape_rule == "grouped convolution":
            return {1: int(shape[0]) * int(shape[2])}
        if spec.mac_formula == "convolution" and len(shape) == rank:
            return {1: int(shape[1]) * (get_int_attribute(weights.consumer, "group") or 1)}
        if spec.mac_formula in ("matmul", "linear") and weights.port:
            return {rank - 1: int(shape[-1 if weights.outputs_first else -2])}
    return {}


def _count_table_rows(group: Sequence[ModelInput]) -> int | None:
    """Return the row count of the smallest embedding table that `group` indexes, if any."""
    tables = [
        w
        for model_input in group
        for w in _iter_first_layer_weights(model_input)
        if not w.consumer.spec.mac_formula
    ]
    rows = [(weights.tensor.shape or (None,))[0] for weights in tables]
    return min((count for count in rows if isinstance(count, int) and count > 0), default=None)


def _generate_values(
    group: Sequence[ModelInput], shape: tuple[int, ...], length: int, max_element_count: int
) -> Array:
    """Return values of `shape` that are valid for the name and the dtype of the input."""
    name = " ".join(model_input.spec.name.lower() for model_input in group)
    dtypes = [get_numpy_dtype(model_input.spec.tensor.dtype) for model_input in group]
    dtype = next((dtype for dtype in dtypes if dtype is not None and dtype.kind != "f"), dtypes[0])
    dtype = get_numpy_dtype("f32") if dtype is None else dtype
    rng = default_rng(zlib.crc32(group[0].spec.name.encode(errors="replace")))
    values: Array
    if dtype.kind == "O":
        return np.full(shape, "a small sample of text")
    if "mask" in name:
        values = np.ones(shape)
    elif dtype.kind == "b":
        values = rng.random(shape) < 0.5 if np.prod(shape) > 1 else np.zeros(shape)
    elif dtype.kind not in "iu":
        size = int(np.prod(shape))
        is_hyperparameter = size == 1 or (
            len(shape) == 1 and size <= _MAX_HYPERPARAMETER_COUNT and size < max_element_count
        )
        values = rng.uniform(0.5, 1, shape) if is_hyperparameter else _generate_noise(rng, shape)
    elif shape and any(word in name for word in ("pos", "beam")):
        values = np.broadcast_to(np.arange(shape[-1]), shape)
    elif rows := _count_table_rows(group):
        values = rng.integers(0, min(rows, np.iinfo(dtype).max), shape)
    elif "len" in name:
        values = np.full(shape, length)
    elif dtype.itemsize == 1 and len(shape) > 2:  # pixels
        values = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
    else:
        values = rng.integers(0, 2, shape) if np.prod(shape) > 1 else np.ones(shape)
    return np.array(values, dtype)


def _generate_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Return standard normal values of `shape`, with both signs however few they are."""
    values = rng.standard_normal(shape)
    if values.size and values.min() * values.max() > 0:
        values.flat[0] *= -1
    return values
