"""The data contract between Python and the viewer: the JSON that a page embeds.

The types mirror the JSDoc typedefs in viewer/data.js, which documents the fields. Node ids are
those of `svg_writer.format_element_id`. Long lists of records are stored as columns, which are
faster to write and to parse than objects, and compress better.
"""
# ruff: noqa: UP013 (the keys are JavaScript names, and "pass" is a Python keyword)

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from irdot.draw.view import AnnotationKind

PairData = TypedDict("PairData", {"name": str, "value": str})

# The summary panel
SpanData = TypedDict("SpanData", {"text": str, "style": str})
EntryData = TypedDict(
    "EntryData",
    {
        "spans": list[SpanData],
        "indented": bool,
        "model": int | None,
        "navigationTargets": list[str],
        "relatedNodes": list[str],
        "color": str,
    },
)

# Views
ClusterData = TypedDict(
    "ClusterData",
    {
        "body": int | None,
        "closed": bool,
        "title": str,
        "instances": Sequence[Sequence[int]],
        "names": list[list[str]],
        "number": int,
        "parent": int | None,
        "repeats": int,
        "titles": list[str],
        "bodyNodes": list[list[str]],
        "bodyNodeNames": list[list[str]],
    },
    total=False,  # a body has the first two fields, and a repeated block has the others
)
EndpointsData = TypedDict(
    "EndpointsData",
    {
        "block": int | None,
        "sources": list[str | None],
        "targets": list[str],
        "labels": list[str] | None,
        "entry": NotRequired[tuple[int, int]],
    },
)


class ViewerItem(NamedTuple):
    """One SVG element. The field names are the column names of `ViewData["items"]`."""

    kind: str  # a kind of `Box`, or "link" for an edge
    x: int
    y: int
    width: int
    height: int
    markup: str
    node: str | None = None
    target: str | None = None
    color: str = ""
    cluster: ClusterData | None = None
    endpoints: EndpointsData | None = None
    connector: str | None = None
    hiddenNode: str | None = None
    moduleViews: list[str] | None = None


LegendEntryData = TypedDict("LegendEntryData", {"text": str, "color": str})
SubstitutionData = TypedDict(
    "SubstitutionData", {"drawnIds": list[str], "ids": list[str], "names": list[str | None]}
)
ViewData = TypedDict(
    "ViewData",
    {
        "key": str,
        "title": str,
        "width": int,
        "height": int,
        "items": dict[str, list[Any]],
        "remarks": list[str],
        "legend": list[LegendEntryData],
        "includedNodes": list[str] | None,
        "bodies": Literal["open", "closed"],
        "parentId": str,
        "body": int,
        "isOverview": bool,
        "parent": str,
        "sameAs": str,
        "substitution": SubstitutionData,
    },
    total=False,  # a view is merged from partial records with `|`
)

# Nodes
NodeColumns = TypedDict(
    "NodeColumns",
    {
        "id": list[str],
        "name": list[str],
        "op": list[str],
        "origin": list[str | None],
        "madeAt": list[str | None],
        "version": list[str | None],
        "isConstant": list[bool],
        "attrs": list[int],
        "metadata": list[int],
        "inputCount": list[int],
        "outputCount": list[int],
    },
)
InputColumns = TypedDict("InputColumns", {"source": list[int | None], "port": list[int]})
OutputColumns = TypedDict("OutputColumns", {"type": list[int], "names": list[Sequence[str]]})
PortMappingData = TypedDict(
    "PortMappingData",
    {
        "parentId": str,
        "body": str,
        "kind": str,
        "port": NotRequired[int | None],
        "node": str | None,
        "attrs": NotRequired[str],
        "next": NotRequired[str | None],
    },
)
PackedGraphData = TypedDict(
    "PackedGraphData",
    {
        "nodes": NodeColumns,
        "inputs": InputColumns,
        "outputs": OutputColumns,
        "bodies": dict[str, list[str]],
        "portMappings": list[PortMappingData],
    },
)
PackedTablesData = TypedDict(
    "PackedTablesData", {"pairs": list[list[PairData]], "types": list[str]}
)
AnnotationData = TypedDict("AnnotationData", {"kind": AnnotationKind, "notes": list[str]})
WeightData = TypedDict(
    "WeightData",
    {
        "errorText": str,
        "statistics": list[PairData],
        "counts": Sequence[int],
        "min": float,
        "max": float,
        "title": str,
        "consumer": str,
        "chain": list[str],
    },
    total=False,  # the statistics are computed once, and merged with the fields of each consumer
)

# Diffs and traces
OldEdgeData = TypedDict(
    "OldEdgeData", {"source": str, "sourcePort": int, "target": str, "targetPort": int}
)
ReplacementData = TypedDict("ReplacementData", {"old": list[str], "new": list[str]})
ChangesData = TypedDict(
    "ChangesData",
    {
        "values": dict[str, list[dict[str, str]]],  # each row has the fields of a ValueRow
        "oldEdges": list[OldEdgeData],
        "replacements": list[ReplacementData],
    },
)
StepData = TypedDict(
    "StepData", {"number": str, "title": str, "name": str, "flags": list[EntryData]}
)
HistoryEventData = TypedDict(
    "HistoryEventData", {"pass": str, "model": int | None, "text": str, "historyIndex": int}
)
NodeHistoryData = TypedDict(
    "NodeHistoryData", {"op": str, "names": Sequence[str], "events": list[HistoryEventData]}
)

# The page
ModelExtras = TypedDict(
    "ModelExtras",
    {
        "step": StepData,
        "changes": ChangesData,
        "histories": dict[str, int],
        "weights": list[WeightData],
    },
    total=False,
)
ViewerExtras = TypedDict(
    "ViewerExtras",
    {"histories": list[NodeHistoryData], "plot": str | None, "initialNode": str | None},
    total=False,
)


class ModelData(PackedGraphData, ModelExtras):
    views: list[ViewData]
    annotations: dict[str, AnnotationData]


class ViewerData(PackedTablesData, ViewerExtras):
    models: list[ModelData]
    summary: list[EntryData]
    targetNoun: str
