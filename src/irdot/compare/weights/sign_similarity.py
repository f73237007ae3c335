"""Matches operands by the cosine similarity of the signs of a few values. Imports numpy."""

from collections.abc import Iterator, Sequence

import numpy as np

from irdot.analysis.constants.constant_operands import ConstantOperand
from irdot.analysis.constants.tiled_matrix import TiledMatrix
from irdot.compare.weights.align import build_channel_matrix
from irdot.compare.weights.results import ChannelRange
from irdot.errors import IrdotError
from irdot.graph import BlobReader
from irdot.graph.codec import Array

# Over 256 values, unrelated weights reach a similarity of 0.3; int4 and its original reach 0.8.
_MIN_SIMILARITY = 0.6
_MIN_MARGIN = 0.2  # by which the similarity of a match exceeds that of every alternative
_SAMPLE_SIDE = 16  # rows and columns
_MAX_OPERANDS = 4096  # per size, since all pairs are compared


def match_by_sign_similarity(
    old: Sequence[ConstantOperand], new: Sequence[ConstantOperand]
) -> Iterator[tuple[int, int]]:
    """Yield the indices into `old` and `new` of operands that are unambiguously most similar."""
    if not old or not new or max(len(old), len(new)) > _MAX_OPERANDS:
        return
    old_signs, new_signs = (np.stack(list(map(_sample_operand_signs, side))) for side in (old, new))
    scores = old_signs @ new_signs.T
    for i, j in enumerate(scores.argmax(axis=1).tolist()):
        threshold = scores[i, j] - _MIN_MARGIN
        if (
            scores[i, j] > _MIN_SIMILARITY
            and (scores[i] > threshold).sum() == (scores[:, j] > threshold).sum() == 1
        ):
            yield i, j


def find_slices(
    whole: ConstantOperand, candidates: Sequence[ConstantOperand]
) -> list[tuple[int, ChannelRange]]:
    """Return (index, channel range) for the `candidates` that tile `whole`; empty if none do.

        before: MatMul(x, q), MatMul(x, k), MatMul(x, v)    with weights of [384,384]
        after:  Attention(x, qkv)                           with weights of [384,1152]

    Each range gets its most similar candidate, so a corrupted candidate gets the remaining range.
    """
    matrix = _try_build_matrix(whole)
    if matrix is None:
        return []
    inputs, outputs = matrix.shape
    remaining = {
        index: candidate
        for index, candidate in enumerate(map(_try_build_matrix, candidates))
        if candidate and candidate.shape[0] == inputs and candidate.shape[1] < outputs
    }
    signs = {index: _sample_signs(candidate) for index, candidate in remaining.items()}
    widths = {index: candidate.shape[1] for index, candidate in remaining.items()}

    def compute_similarity(index: int, start: int) -> float:
        if start + widths[index] > outputs:
            return -np.inf
        return float(signs[index] @ _sample_signs(matrix.slice_columns(start, widths[index])))

    slices, start = [], 0
    while start < outputs and remaining:
        best = max(remaining, key=lambda index: compute_similarity(index, start))
        if compute_similarity(best, start) < _MIN_SIMILARITY:
            # No candidate fits this range, so choose the one that fits the later ranges worst.
            later_offsets = range(start + widths[best], outputs, min(widths.values()))
            best = min(
                remaining,
                key=lambda i: max(
                    [compute_similarity(i, offset) for offset in later_offsets], default=0
                ),
            )
        slices.append((best, ChannelRange(start, widths[best])))
        start += remaining.pop(best).shape[1]
    return slices if start == outputs else []


def _sample_signs(matrix: TiledMatrix) -> Array:
    """Return the normalized signs of a corner of `matrix`, which rounding and scaling preserve."""
    height = min(matrix.shape[0], _SAMPLE_SIDE)
    width = min(matrix.shape[1], _SAMPLE_SIDE * _SAMPLE_SIDE // height)
    signs = np.zeros(_SAMPLE_SIDE * _SAMPLE_SIDE, "f4")
    with BlobReader() as reader, np.errstate(all="ignore"):
        values = np.nan_to_num(matrix.read_tile(range(height), range(width), reader)).reshape(-1)
    if (values > 0).all():  # such as the scales of a normalization
        values = values - np.median(values)
    signs[: values.size] = np.sign(values)
    return signs / max(float(np.linalg.norm(signs)), 1)


def _try_build_matrix(operand: ConstantOperand) -> TiledMatrix | None:
    try:
        return build_channel_matrix(operand)
    except IrdotError:
        return None


def _sample_operand_signs(operand: ConstantOperand) -> Array:
    matrix = _try_build_matrix(operand)
    return _sample_signs(matrix) if matrix else np.zeros(_SAMPLE_SIDE * _SAMPLE_SIDE, "f4")
