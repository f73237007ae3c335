"""Model-level changes: opsets, metadata and provenance."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from irdot.compare.changes.field_changes import ABSENT
from irdot.compare.options import DiffOptions
from irdot.compare.skipped_comparisons import SkippedComparison
from irdot.graph import Graph
from irdot.graph.path_redaction import are_equal_when_redacted, redact_entries

MetadataKind = Literal["format_version", "opset", "metadata", "provenance", "weight_file"]


class MetadataChange(NamedTuple):
    """One differing entry. `old` or `new` is `ABSENT` if that model lacks the entry."""

    kind: MetadataKind
    key: str  # for an opset, the domain
    old: Any
    new: Any


class MetadataDiff(NamedTuple):
    significant: tuple[MetadataChange, ...] = ()  # these make `Diff.same` false
    informational: tuple[MetadataChange, ...] = ()  # these are only reported
    caveats: tuple[SkippedComparison, ...] = ()


def compare_metadata(before: Graph, after: Graph, options: DiffOptions) -> MetadataDiff:
    """Return the model-level changes between `before` and `after`.

    Provenance is significant only with `options.rt_info`: it changes with each converter release.
    """
    if "metadata" in options.ignored:
        return MetadataDiff()
    significant = [] if "version" in options.ignored else list(_compare_versions(before, after))
    caveats = []
    lacking = [graph for graph in (before, after) if not graph.metadata]
    one_sided_info = before.missing_info ^ after.missing_info
    # A format in which even tensor types are optional may be unable to store metadata.
    if len(lacking) == 1 and "tensors" in lacking[0].missing_info & one_sided_info:
        caveats.append(SkippedComparison("one_sided", "metadata", source=lacking[0].title))
    else:
        significant += _compare_entries("metadata", before.metadata, after.metadata)
    provenance = list(_compare_entries("provenance", before.provenance, after.provenance))
    if "marks" in one_sided_info:  # saving adds a version entry to an in-memory model
        in_memory_graph = before if "marks" in before.missing_info else after
        provenance = [change for change in provenance if change.key in in_memory_graph.provenance]
    if options.rt_info:
        return MetadataDiff((*significant, *provenance), (), tuple(caveats))
    # A snapshot or an unsaved model has no provenance.
    informational = provenance if before.provenance and after.provenance else []
    return MetadataDiff(tuple(significant), tuple(informational), tuple(caveats))


def has_same_metadata(before: Graph, after: Graph) -> bool:
    return all(
        getattr(before, name) == getattr(after, name)
        for name in ("version", "opsets", "metadata", "provenance")
    )


def _compare_versions(before: Graph, after: Graph) -> Iterator[MetadataChange]:
    """Yield the format version and opset changes, unless the versions are not comparable."""
    namespaces = before.dialect_spec.version_namespace, after.dialect_spec.version_namespace
    if namespaces[0] != namespaces[1] and before.format != after.format:
        return
    if before.version and after.version and before.version != after.version:
        yield MetadataChange("format_version", "", before.version, after.version)
    yield from _compare_entries("opset", before.opsets, after.opsets)


def _compare_entries(
    kind: MetadataKind, old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[MetadataChange]:
    old, new = redact_entries(old), redact_entries(new)  # as in a snapshot
    for key in {**old, **new}:
        a, b = old.get(key, ABSENT), new.get(key, ABSENT)
        # The reprs are compared too, since NaN != NaN.
        if a != b and repr(a) != repr(b) and not are_equal_when_redacted(a, b):
            yield MetadataChange(kind, key, a, b)
