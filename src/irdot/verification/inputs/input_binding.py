"""Binding given or synthetic samples to the inputs of each model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from irdot.compare.matching.io_matching import match_io
from irdot.errors import UsageError
from irdot.graph import NUMPY_NAMES, Graph, Tensor
from irdot.graph.codec import Array
from irdot.verification.inputs.input_generation import (
    DEFAULT_DIM_ATTEMPTS,
    ModelInput,
    collect_aliases,
    generate_inputs,
    resolve_input_shapes,
)
from irdot.verification.inputs.input_loading import (
    Inputs,
    Sample,
    cast_input,
    order_arrays,
    read_samples,
)
from irdot.verification.result import Note

Feeds = list[list[Array]]  # by sample, the input arrays of one model in its input order


class InputSet(NamedTuple):
    feeds: list[Feeds]  # by model
    notes: list[Note]
    # The `input_shapes` that reproduce these shapes in a run of the candidate alone.
    shapes: Mapping[str, Sequence[int]] = {}
    fits_candidate: bool = True  # the samples also bind to the candidate alone, by name or order


def iter_input_sets(
    models: Sequence[Graph],
    inputs: Inputs,
    shapes: Mapping[str, Sequence[int]],
    get_node_matches: Callable[[], Mapping[int, int]],
) -> Iterator[InputSet]:
    """Yield the one set for `inputs`, or if that is None, synthetic sets of different sizes.

    `get_node_matches` returns the diff's matches, and is called only if names do not suffice.
    """
    input_groups = _group_matched_inputs(models, get_node_matches)
    if inputs is not None:
        if shapes:
            raise UsageError(
                "input_shapes cannot be combined with inputs; it applies only to synthetic inputs"
            )
        yield _bind_samples(
            models, input_groups, read_samples(inputs, len(models[0].interface.inputs))
        )
        return
    fixed_shapes, tried_shapes = resolve_input_shapes(input_groups, shapes), []
    for default_dims in DEFAULT_DIM_ATTEMPTS:
        arrays = generate_inputs(input_groups, fixed_shapes, default_dims)
        if (array_shapes := [array.shape for array in arrays]) not in tried_shapes:
            tried_shapes.append(array_shapes)
            descriptions = [
                f"{group[0].spec.name} {_get_array_type(array)}"
                for group, array in zip(input_groups, arrays)
            ]
            feeds = [
                [_select_model_inputs(model, input_groups, arrays, "the synthetic inputs")]
                for model in models
            ]
            notes = [Note("synthetic_inputs", tuple(descriptions))] if descriptions else []
            yield InputSet(feeds, notes, _rename_shapes(shapes, input_groups, models[-1]))


def _rename_shapes(
    shapes: Mapping[str, Sequence[int]], input_groups: list[list[ModelInput]], model: Graph
) -> dict[str, Sequence[int]]:
    """Return `shapes` keyed by the names that `model` has for those inputs."""
    return {
        model_input.spec.name: dims
        for name, dims in shapes.items()
        for group in input_groups
        for model_input in group
        if model_input.model is model and name in collect_aliases(group)
    }


def _can_bind_alone(model: Graph, input_groups: list[list[ModelInput]], sample: Sample) -> bool:
    """Return whether `model` binds `sample` in the same way without the other model's aliases."""
    model_groups = [
        [model_input for model_input in group if model_input.model is model]
        for group in input_groups
    ]
    if isinstance(sample.arrays, Mapping):
        return all(
            not collect_aliases(group).isdisjoint(sample.arrays) for group in model_groups if group
        )
    keys = [group[0].spec.node.key if group else None for group in model_groups]
    return keys == [spec.node.key for spec in model.interface.inputs]


def _group_matched_inputs(
    models: Sequence[Graph], get_node_matches: Callable[[], Mapping[int, int]]
) -> list[list[ModelInput]]:
    """Return the matched inputs of `models` in groups: the reference's first, then added ones."""
    reference, candidate = models[0], models[-1]
    input_groups = [[ModelInput(reference, spec)] for spec in reference.interface.inputs]
    if candidate is reference:
        return input_groups
    specs = candidate.interface.inputs
    matched = match_io(reference.interface.inputs, specs, get_node_matches)
    removed = [group[0].spec for index, group in enumerate(input_groups) if index not in matched]
    added = [spec for index, spec in enumerate(specs) if index not in matched.values()]
    if removed and added:
        a, b = (
            ", ".join(f"{spec.name} {spec.tensor}" for spec in unmatched)
            for unmatched in (removed, added)
        )
        raise UsageError(
            f"the inputs do not match by name, type or shape: {reference.title} takes {a}, "
            f"and {candidate.title} takes {b}"
        )
    for reference_index, index in matched.items():
        input_groups[reference_index].append(ModelInput(candidate, specs[index]))
    return input_groups + [[ModelInput(candidate, spec)] for spec in added]


def _bind_samples(
    models: Sequence[Graph], input_groups: list[list[ModelInput]], samples: list[Sample]
) -> InputSet:
    aliases = [collect_aliases(group) for group in input_groups]
    feeds: list[Feeds] = [[] for _ in models]
    unused_names: dict[str, None] = {}
    group_specs = [group[0].spec for group in input_groups]
    for sample in samples:
        arrays = order_arrays(sample, group_specs, aliases, models[0].title)
        for model_feeds, model in zip(feeds, models):
            model_feeds.append(_select_model_inputs(model, input_groups, arrays, sample.source))
        if isinstance(sample.arrays, Mapping):
            outputs = [
                (spec.name, *spec.names) for model in models for spec in model.interface.outputs
            ]
            known_names = set().union(*aliases, *outputs)
            unused_names.update((name, None) for name in sample.arrays if name not in known_names)
    notes = [Note("unused_values", tuple(unused_names))] if unused_names else []
    if all(_can_bind_alone(models[-1], input_groups, sample) for sample in samples):
        return InputSet(feeds, notes)
    specs = models[-1].interface.inputs
    shapes = {spec.name: array.shape for spec, array in zip(specs, feeds[-1][0]) if array.shape}
    return InputSet(feeds, notes, shapes, fits_candidate=False)


def _select_model_inputs(
    model: Graph, input_groups: list[list[ModelInput]], arrays: list[Array], source: str
) -> list[Array]:
    by_key = {
        model_input.spec.node.key: array
        for group, array in zip(input_groups, arrays)
        for model_input in group
        if model_input.model is model
    }
    return [
        cast_input(by_key[spec.node.key], spec, model, source) for spec in model.interface.inputs
    ]


def _get_array_type(array: Array) -> Tensor:
    return Tensor(array.shape, NUMPY_NAMES.get(array.dtype.name, "string"))
