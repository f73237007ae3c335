"""Matching the tensors of the candidate to those of the reference by their values."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from irdot.compare.diff import Diff
from irdot.graph import OutputRef
from irdot.graph.codec import Array
from irdot.verification.error_metrics import (
    SampleArrays,
    compute_error,
    compute_error_after_scaling,
)
from irdot.verification.localization.tensor_candidates import (
    MatchReason,
    OutputQuantization,
    find_fused_chains,
    find_rescaled_ops,
    get_output_quantization,
    iter_match_proposals,
)

_EQUAL_ERROR = 1e-4  # tensors this close match wherever they are in the graph
_MAX_VALUE_MATCH_ERROR = 0.1  # for a match that is based on values alone
_UNRELATED_ERROR = 0.7  # tensors with a larger error may have nothing in common
_SAMPLED_ELEMENT_COUNT = 256  # compared before two tensors are compared in full
_MAX_TRANSPOSED_RANK = 5  # all permutations of the axes are tried
_SAMPLE_STRIDE = 1_000_003  # a prime, so that it does not alias with a dim
_MAX_SAMPLED_MAGNITUDE = 1e6  # sampled values are clipped, so that their norm cannot overflow


class TensorMatch(NamedTuple):
    """A match. `reference_values` are dequantized, and have the layout of the candidate."""

    reference_ref: OutputRef
    reason: MatchReason
    reference_values: SampleArrays
    error: float  # cumulative
    quantization: OutputQuantization | None = None  # of the candidate's tensor
    dtype: Any = None  # the numpy dtype of the candidate's tensor

    def compute_error(self, values: SampleArrays) -> float:
        if [a.shape for a in values] != [a.shape for a in self.reference_values]:
            return math.inf
        return compute_error(self.reference_values, _dequantize(values, self.quantization))

    def cast_reference_values(self) -> SampleArrays:
        """Return `reference_values` in the candidate's dtype and quantization, for injection."""
        if self.quantization is None:
            with np.errstate(all="ignore"):
                return [
                    np.require(array.astype(self.dtype, copy=False), requirements="C")
                    for array in self.reference_values
                ]
        limits = np.iinfo(self.dtype)
        codes = (
            np.rint(array / self.quantization.scale) + self.quantization.zero_point
            for array in self.reference_values
        )
        return [
            np.clip(array_codes, limits.min, limits.max).astype(self.dtype, order="C")
            for array_codes in codes
        ]


class TensorMatcher:
    """Chooses among the proposed matches by their errors, and adds matches by value."""

    def __init__(self, diff: Diff, outputs: Mapping[OutputRef, OutputRef]) -> None:
        """`outputs` maps each output tensor of the candidate to that of the reference."""
        self._reference, self._candidate = diff.before, diff.after
        # By candidate tensor, the reference tensors that it may match.
        self.proposals: dict[OutputRef, dict[OutputRef, MatchReason]] = defaultdict(dict)
        for candidate_ref, reference_ref in outputs.items():
            self.proposals[candidate_ref][reference_ref] = MatchReason.OUTPUT
        fused_chains = find_fused_chains(diff)
        for candidate_ref, reference_ref, reason in iter_match_proposals(diff, fused_chains):
            self.proposals[candidate_ref].setdefault(reference_ref, reason)
        self._rescaled_keys = find_rescaled_ops(diff, fused_chains)
        # The reference's tensors that lie inside a fused op, and later those that are matched.
        self._unavailable_refs = {
            OutputRef(key, 0) for chain in fused_chains.values() for key in chain[:-1]
        }
        self.shape_mismatches: dict[OutputRef, tuple[tuple[int, ...], tuple[int, ...]]] = {}

    def match_tensors(
        self,
        reference: Mapping[OutputRef, SampleArrays],
        candidate: Mapping[OutputRef, SampleArrays],
    ) -> dict[OutputRef, TensorMatch]:
        """Return one-to-one matches by candidate tensor. Both arguments are in execution order."""
        options = [
            (candidate_ref, match)
            for candidate_ref, values in candidate.items()
            for reference_ref, reason in self.proposals.get(candidate_ref, {}).items()
            if reference_ref in reference
            and (
                match := self._try_match(
                    reference_ref, reference[reference_ref], candidate_ref, values, reason
                )
            )
        ]
        best_by_reference: dict[OutputRef, float] = defaultdict(lambda: math.inf)
        best_by_candidate: dict[OutputRef, float] = defaultdict(lambda: math.inf)
        for candidate_ref, match in options:
            best_by_reference[match.reference_ref] = min(
                best_by_reference[match.reference_ref], match.error
            )
            best_by_candidate[candidate_ref] = min(best_by_candidate[candidate_ref], match.error)

        def compute_priority(
            option: tuple[OutputRef, TensorMatch],
        ) -> tuple[bool, bool, MatchReason]:
            candidate_ref, match = option
            best_error = min(
                best_by_reference[match.reference_ref], best_by_candidate[candidate_ref]
            )
            # A much closer match of either tensor takes priority over a stronger reason.
            is_dominated = (
                best_error < _UNRELATED_ERROR and match.error > 2 * best_error + _EQUAL_ERROR
            )
            return match.reason != MatchReason.OUTPUT, is_dominated, match.reason

        matches: dict[OutputRef, TensorMatch] = {}
        for candidate_ref, match in sorted(options, key=compute_priority):
            is_available = (
                match.reference_ref not in self._unavailable_refs
                or match.reason == MatchReason.OUTPUT
            )
            if candidate_ref not in matches and is_available:
                matches[candidate_ref] = match
                self._unavailable_refs.add(match.reference_ref)
        self._match_by_values(reference, candidate, matches)
        return {ref: matches[ref] for ref in candidate if ref in matches}

    def _try_match(
        self,
        reference_ref: OutputRef,
        reference: SampleArrays,
        candidate_ref: OutputRef,
        candidate: SampleArrays,
        reason: MatchReason,
    ) -> TensorMatch | None:
        if [a.size for a in reference] != [b.size for b in candidate]:
            if reason <= MatchReason.SAME_NODE:
                self.shape_mismatches[candidate_ref] = reference[0].shape, candidate[0].shape
            return None
        dtype, quantization = candidate[0].dtype, None
        if (reference[0].dtype.kind == "f") != (dtype.kind == "f"):
            if dtype.kind != "f":
                quantization = get_output_quantization(self._candidate, candidate_ref)
            reference_quantization = get_output_quantization(self._reference, reference_ref)
            reference = _dequantize(reference, reference_quantization)
            if not quantization and not reference_quantization:
                return None
        candidate = _dequantize(candidate, quantization)
        layouts = _iter_layouts(reference, candidate)
        scored_layouts = ((compute_error(layout, candidate), layout) for layout in layouts)
        error, aligned = min(scored_layouts, key=lambda pair: pair[0])
        is_transposed = reference[0].squeeze().shape != candidate[0].squeeze().shape
        if is_transposed and error > _UNRELATED_ERROR and reason != MatchReason.OUTPUT:
            return None  # the values do not determine the permutation
        may_be_rescaled = (
            candidate_ref.node_key in self._rescaled_keys and reason != MatchReason.OUTPUT
        )
        if (
            may_be_rescaled
            and error > _EQUAL_ERROR
            and compute_error_after_scaling(aligned, candidate, may_shift=False) < error / 2
        ):
            return None
        return TensorMatch(reference_ref, reason, aligned, error, quantization, dtype)

    def _match_by_values(
        self,
        reference: Mapping[OutputRef, SampleArrays],
        candidate: Mapping[OutputRef, SampleArrays],
        matches: dict[OutputRef, TensorMatch],
    ) -> None:
        """Add to `matches` by value. The allowed error follows that of the preceding match.

        Cumulative error grows along the graph, so the limit is a small multiple of that error.
        """
        unmatched: dict[int, dict[OutputRef, Array]] = defaultdict(dict)
        for ref, values in reference.items():
            array = values[0]
            if ref not in self._unavailable_refs and array.dtype.kind == "f" and array.size > 1:
                unmatched[array.size][ref] = _sample_elements(array)
        max_error = _EQUAL_ERROR
        for candidate_ref, values in candidate.items():
            if candidate_ref in matches:
                max_error = min(
                    max(2 * matches[candidate_ref].error, _EQUAL_ERROR), _MAX_VALUE_MATCH_ERROR
                )
            elif values[0].dtype.kind == "f" and (same_size := unmatched[values[0].size]):
                sampled = _sample_elements(values[0])
                distances = np.linalg.norm(np.stack(list(same_size.values())) - sampled, axis=1)
                reference_ref = list(same_size)[int(distances.argmin())]
                if sampled.std() and distances.min() <= 2 * max_error * np.linalg.norm(sampled):
                    match = self._try_match(
                        reference_ref,
                        reference[reference_ref],
                        candidate_ref,
                        values,
                        MatchReason.VALUES,
                    )
                    if match and match.error <= max_error:
                        matches[candidate_ref] = match
                        self._unavailable_refs.add(reference_ref)
                        del same_size[reference_ref]
                        max_error = min(max(4 * match.error, max_error), _MAX_VALUE_MATCH_ERROR)


def _iter_layouts(reference: SampleArrays, candidate: SampleArrays) -> Iterator[SampleArrays]:
    """Yield `reference` in the shape of `candidate`: reshaped, and in each fitting transpose."""
    yield [a.reshape(b.shape) for a, b in zip(reference, candidate)]
    shape = reference[0].shape
    if (
        shape == candidate[0].shape
        or sorted(shape) != sorted(candidate[0].shape)
        or len(shape) > _MAX_TRANSPOSED_RANK
    ):
        return
    seen = set()
    for perm in permutations(range(len(shape))):
        axis_order = tuple(axis for axis in perm if shape[axis] != 1)
        if axis_order in seen:
            continue
        if all(a.transpose(perm).shape == b.shape for a, b in zip(reference, candidate)):
            seen.add(axis_order)
            yield [a.transpose(perm) for a in reference]


def _sample_elements(array: Array) -> Array:
    """Return a fixed sample of the elements of `array`."""
    indices = np.arange(min(array.size, _SAMPLED_ELEMENT_COUNT)) * _SAMPLE_STRIDE % array.size
    values = np.nan_to_num(array.reshape(-1)[indices].astype("f8"))
    return values.clip(-_MAX_SAMPLED_MAGNITUDE, _MAX_SAMPLED_MAGNITUDE)


def _dequantize(values: SampleArrays, quantization: OutputQuantization | None) -> SampleArrays:
    if quantization is None or values[0].dtype.kind == "f":
        return values
    return [(array.astype("f4") - quantization.zero_point) * quantization.scale for array in values]
