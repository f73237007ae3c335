"""Scene elements: sized boxes and edges. Layout assigns their positions, and writers draw them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from irdot.draw.scene.font_metrics import measure_text
from irdot.graph import Edge, NodeId
from irdot.support.text_formatting import escape_unprintable, truncate_middle

# All sizes and coordinates are in pixels.
HEADER_HEIGHT = 20  # the title band of a box
ROW_HEIGHT = 14
PADDING = 8  # between text and the side of its box
PORT_PITCH = 16  # between arrowheads; fits a port number
MAX_ROW_CHARS = 56
NO_PORT = -1  # the `source_port` of an edge that carries no tensor

Point = tuple[int, int]  # x and y
RowStyle = Literal["name", "tensor", "attr", "const", "note", "value"]  # CSS classes
# "control": an ordering dependency. "state": from a variable's assignment to its read. "back": to
# the next loop iteration. "body": from a node to its body. "cut": to or from a node that is not
# drawn. "shape": from a tensor of which only the shape is read.
EdgeKind = Literal["data", "control", "state", "back", "body", "cut", "shape"]


class Row(NamedTuple):
    text: str
    style: RowStyle
    width: int


def make_row(text: str, style: RowStyle) -> Row:
    """Return `text` as a measured row, escaped and truncated to `MAX_ROW_CHARS`."""
    text = truncate_middle(escape_unprintable(text), MAX_ROW_CHARS)
    return Row(text, style, measure_text(text))


class Figure(NamedTuple):
    """Prerendered SVG markup, such as a plot, with its top left corner at (0, 0)."""

    markup: str
    width: int
    height: int


@dataclass(slots=True, eq=False)
class Box:
    """A rectangle of a scene. The viewer's scripts and the CSS use the same kinds.

    "card"             a node box
    "tag"              an edge stub, which replaces an endpoint that is not drawn or is distant;
                       the two stubs that replace a long edge are called connectors
    "frame"            a cluster: the border around a body, a repeated block or an expanded module
    "entry", "exit"    a cluster port: the point at which a tensor crosses that border
    """

    kind: Literal["card", "tag", "frame", "entry", "exit"]
    width: int = 0
    height: int = 0
    title: str = ""
    rows: Sequence[Row] = ()
    tooltip: str = ""
    color: str = ""
    annotation_kind: str | None = None
    label: str = ""  # the text of connector stubs that refer to this box
    node_id: NodeId | None = None  # the drawn node, a cluster's parent node, or a stub's referent
    inner: Scene | None = None  # the contents of a cluster, unless it is collapsed
    body_index: int | None = None  # set for the cluster of a body
    # For a repeated block: the keys of the drawn nodes in each instance. A block of 3 instances
    # that is nested in a block of 4 has 12 `instances`, and a `repeat_count` of 3.
    instances: Sequence[Sequence[int]] = ()
    repeat_count: int = 0
    rank: int = 0
    x: int = 0  # center
    y: int = 0  # top


class EdgeEndpoints(NamedTuple):
    """The nodes that a scene edge represents. `source` may be in an undrawn block instance."""

    source: int
    target: int
    port: int  # of the target; shape-only operands are numbered after its inputs
    source_label: str = ""  # the connector label of `source`, if it is in an undrawn instance
    source_name: str = ""


SourcePort = tuple[Box, int]  # a box or cluster port, and an output index


@dataclass(slots=True, eq=False)
class SceneEdge:
    """An edge from `source` down to `target`. If `is_reversed`, the arrow points up."""

    source: Box
    target: Box
    source_port: int = 0
    kind: EdgeKind = "data"
    annotation_kind: str | None = None
    is_reversed: bool = False
    graph_edge: Edge | None = None  # the graph edge that this represents, if any
    tooltip: str = ""
    rows: Sequence[Row] = ()  # the edge label
    tail_label: str = ""  # the port number, if it is displayed
    head_label: str = ""
    exit_port: Box | None = None  # the cluster port, if the endpoint is a cluster
    entry_port: Box | None = None
    endpoints: EdgeEndpoints | None = None  # set on every segment of an edge split by clusters
    # Consecutive points with equal x are joined by a straight line, and others by an S-curve.
    points: list[Point] = field(default_factory=list)
    label_position: Point = (0, 0)

    @property
    def tail(self) -> SourcePort:
        """The start of the edge, which all edges of one tensor share."""
        return self.exit_port or self.source, self.source_port


@dataclass(slots=True, eq=False)
class Scene:
    """`boxes` are in topological order, and exclude edge stubs."""

    boxes: list[Box] = field(default_factory=list)
    edges: list[SceneEdge] = field(default_factory=list)
    width: int = 0
    height: int = 0

    def collect_scenes(self) -> list[Scene]:
        """Return this scene and the scenes of its clusters, breadth first."""
        scenes = [self]
        for scene in scenes:
            scenes += [box.inner for box in scene.boxes if box.inner]
        return scenes


def compute_box_height(row_count: int) -> int:
    """Return the height of a node box. Its rows have a margin of 3 above and below."""
    return HEADER_HEIGHT + (ROW_HEIGHT * row_count + 6 if row_count else 0)


def make_cluster_port(kind: Literal["entry", "exit"], producer: Box) -> Box:
    return Box(kind, label=producer.label, node_id=producer.node_id)


def make_stub(
    text: str, tooltip: str, node_id: NodeId | None = None, annotation_kind: str | None = None
) -> Box:
    """Return an edge stub: a small label that replaces an endpoint that is hidden or distant."""
    row = make_row(text, "name")
    return Box(
        "tag",
        width=row.width + 2 * PADDING,
        height=ROW_HEIGHT + 4,
        rows=(row,),
        tooltip=tooltip,
        annotation_kind=annotation_kind,
        node_id=node_id,
    )
