"""Comparing one output of the reference with that of the candidate."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from irdot.graph.codec import Array
from irdot.verification.error_metrics import SampleArrays, compute_error, to_finite_or_none
from irdot.verification.result import OutputResult

_SCORE_NAME_FRAGMENTS = ("logit", "prob", "score")
_EMBEDDING_NAME_FRAGMENTS = ("embed", "hidden", "pool")


def compare_output(
    name: str, reference_values: list[Any], candidate_values: list[Any], tolerance: float
) -> OutputResult:
    """Return the result for the output `name`, given its value for each sample in both models."""
    reference = list(map(_convert_to_array, reference_values))
    candidate = list(map(_convert_to_array, candidate_values))
    size = sum(array.size for array in candidate)
    for a, b in zip(reference, candidate):
        if a.shape != b.shape:
            return OutputResult(name, None, False, size, shapes=(a.shape, b.shape))
    kinds = {reference[0].dtype.kind, candidate[0].dtype.kind}
    if not size or (kinds == {"f"} and not any(array.any() for array in (*reference, *candidate))):
        return OutputResult(name, 0.0, True, size, is_empty_or_zero=True)
    if not kinds <= set("fc"):  # integers, booleans and strings must be equal
        mismatch_count = sum(int(np.count_nonzero(a != b)) for a, b in zip(reference, candidate))
        is_numeric = kinds <= set("biuf")
        error = compute_error(reference, candidate) if is_numeric else mismatch_count / size
        return OutputResult(
            name, to_finite_or_none(error), not mismatch_count, size, mismatch_count
        )
    error = compute_error(reference, candidate)
    result = OutputResult(name, to_finite_or_none(error), error <= tolerance, size)
    if not all(np.isfinite(array).all() for array in (*reference, *candidate)):
        result = result._replace(
            nan=sum(int((np.isnan(b) & ~np.isnan(a)).sum()) for a, b in zip(reference, candidate)),
            infinite=sum(int((np.isinf(b) & (a != b)).sum()) for a, b in zip(reference, candidate)),
            reference_nonfinite_count=sum(int((~np.isfinite(a)).sum()) for a in reference),
        )
        has_no_finite_value = all((np.isnan(a) | (a == np.inf)).all() for a in reference)
        if result.nan or has_no_finite_value:
            result = result._replace(error=None, agrees=False)
    return result._replace(
        top_1=_count_top_1_changes(name, reference, candidate) if math.isfinite(error) else None
    )


def check_output_is_finite(name: str, values: list[Any]) -> OutputResult:
    """Return the result for an output of a single model, which agrees if `values` are finite."""
    arrays = list(map(_convert_to_array, values))
    floats = [array for array in arrays if array.dtype.kind in "fc"]
    nan = sum(int(np.isnan(array).sum()) for array in floats)
    infinite = sum(int(np.isinf(array).sum()) for array in floats)
    is_finite = not nan and not infinite
    size = sum(array.size for array in arrays)
    return OutputResult(
        name, 0.0 if is_finite else None, is_finite, size, nan=nan, infinite=infinite
    )


def _convert_to_array(value: Any) -> Array:
    """Return `value` as an array, flattening ONNX's sequences, maps and empty optionals."""
    if isinstance(value, Mapping):
        return np.array(list(value.values()))
    if isinstance(value, list | None):
        return np.concatenate([_convert_to_array(item).reshape(-1) for item in value or ()] or [[]])
    return value


def _count_top_1_changes(
    name: str, reference: SampleArrays, candidate: SampleArrays
) -> tuple[int, int] | None:
    """Return the counts of rows whose argmax differs and of all rows, or None for non-scores."""
    rank = reference[0].ndim
    has_score_name = any(word in name.lower() for word in _SCORE_NAME_FRAGMENTS)
    is_embedding = any(word in name.lower() for word in _EMBEDDING_NAME_FRAGMENTS)
    is_scores = has_score_name or (rank == 2 and not is_embedding)
    if not rank or reference[0].shape[-1] < 2 or not is_scores:
        return None
    changes = [a.argmax(axis=-1) != b.argmax(axis=-1) for a, b in zip(reference, candidate)]
    return sum(int(mask.sum()) for mask in changes), sum(mask.size for mask in changes)
