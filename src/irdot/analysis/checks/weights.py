"""The non-finite rule: constants contain no NaN, and inf only where it is intended."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from irdot.analysis.checks.finding import RuleViolation, Severity, Unscanned, Violations
from irdot.analysis.checks.nonfinite_scan import Progress, ValueCounts, can_be_nonfinite, scan_blobs
from irdot.analysis.checks.nonfinite_uses import (
    InputPort,
    NonFinitePattern,
    NonFiniteUseAnalysis,
    classify_nonfinite,
)
from irdot.graph import (
    DTYPES,
    Blob,
    Graph,
    MissingWeights,
    Node,
    SubgraphPath,
    WeightFile,
    pack_values,
)
from irdot.support.text_formatting import format_count

_RULE = "non-finite"


class _StoredBlob(NamedTuple):
    address: SubgraphPath
    node: Node
    name: str  # the key in `Node.weights`
    blob: Blob


def check_weights(model: Graph, progress: Progress | None) -> tuple[Violations, Unscanned | None]:
    """Return the non-finite violations in `model`, and the constants that could not be read."""
    stored = list(_iter_float_weights(model))
    readable = [entry for entry in stored if _is_readable(entry.blob)]
    causes = [
        _format_unreadable_cause(model, entry.blob)
        for entry in stored
        if not _is_readable(entry.blob)
    ]
    counts_by_index = scan_blobs([entry.blob for entry in readable], progress)
    get_analysis = cache(partial(NonFiniteUseAnalysis, model))
    violations: Violations = defaultdict(list)
    for index, counts in sorted(counts_by_index.items()):
        address, node, name, _ = readable[index]
        if node.role != "const":
            violations[address].append(
                RuleViolation(_RULE, node.key, f"its {name} have {_format_counts(counts)}")
            )
            continue
        pattern = classify_nonfinite(counts, node.outputs[0].shape if node.outputs else None)
        use = get_analysis(pattern).get_invalid_use((address, node.key))
        if violation := _build_violation(node, counts, pattern, use):
            violations[use.address if use else address].append(violation)
    unscanned = Unscanned(len(causes), tuple(dict.fromkeys(causes))) if causes else None
    return violations, unscanned


def _iter_float_weights(model: Graph) -> Iterator[_StoredBlob]:
    """Yield every blob whose dtype may represent NaN, including unreadable blobs."""
    for scope in model.scopes():
        for node in scope.graph.nodes.values():
            for name, blob in _iter_blobs(node):
                if can_be_nonfinite(blob.dtype) or blob.dtype not in DTYPES:
                    yield _StoredBlob(scope.address, node, name, blob)


def _iter_blobs(node: Node) -> Iterator[tuple[str, Blob]]:
    for name in node.weights:
        blob = node.get_blob(name)
        if blob and blob.size:
            yield name, blob
    if node.role != "const" or any(blob.size for blob in node.weights.values()):
        return
    # ONNX can store the values of a constant in an attribute.
    attribute_values = [value for name, value in node.attrs.items() if name.startswith("value_")]
    if attribute_values:
        value = attribute_values[0]
        items = value if isinstance(value, tuple) else (value,)
        yield "values", pack_values([item for item in items if isinstance(item, float)], "f64")
    elif node.outputs and 0 not in (node.outputs[0].shape or ()):
        yield "values", Blob(0, dtype=node.outputs[0].dtype)


def _is_readable(blob: Blob) -> bool:
    return blob.is_readable and blob.dtype in DTYPES


def _format_unreadable_cause(model: Graph, blob: Blob) -> str:
    if blob.is_readable:
        return "their type is unknown"
    if isinstance(blob.store, WeightFile):
        return str(blob.explain_unreadable())
    return str(MissingWeights("not_held", model.title))


def _build_violation(
    constant: Node, counts: ValueCounts, pattern: NonFinitePattern, use: InputPort | None
) -> RuleViolation | None:
    """Return a violation at `use`. Without a use, only NaN is reported, at `constant`."""
    tensor = f" ({constant.outputs[0]})" if constant.outputs else ""
    if use:
        port = f"input {use.port}"
        message = f"{port} comes from '{constant.name}'{tensor}, which has {_format_counts(counts)}"
        return RuleViolation(_RULE, use.node.key, message, port)
    if not counts.nan:
        return None
    # A scalar NaN can be an intended fill value for undefined results.
    severity: Severity = "warning" if pattern == "one nan" else "error"
    return RuleViolation(_RULE, constant.key, f"it has {_format_counts(counts)}", None, severity)


def _format_counts(counts: ValueCounts) -> str:
    """Return a text such as ``2 NaN and 1 -inf in 4,096 values``."""
    count_by_kind = {"NaN": counts.nan, "inf": counts.positive_inf, "-inf": counts.negative_inf}
    kinds = [kind for kind, count in count_by_kind.items() if count]
    if counts.total == 1:
        return f"the value {kinds[0]}"
    counts_text = " and ".join(f"{count_by_kind[kind]:,} {kind}" for kind in kinds)
    return f"{counts_text} in {format_count(counts.total, 'value')}"
