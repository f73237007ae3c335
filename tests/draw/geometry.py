"""Parse the geometry of a rendered SVG, and assert invariants that every rendering satisfies."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import fromstring

from irdot.support.text_formatting import escape_unprintable

SVG = "{http://www.w3.org/2000/svg}"
BAND_HEIGHT = 200


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def find_groups(root, kind):
    return [group for group in root.iter(f"{SVG}g") if group.get("class") == kind]


def find_rects(root, kind):
    attributes = [r.attrib for r in root.iter(f"{SVG}rect") if kind in r.get("class", "").split()]
    boxes = [[float(r[k]) for k in ("x", "y", "width", "height")] for r in attributes]
    return [Rect(x, y, x + width, y + height) for x, y, width, height in boxes]


def iter_segment_bounds(path):
    """Yield the bounding rectangle of each segment of a polyline that approximates `path`."""
    x = y = 0
    for command, text in re.findall("([MVC])([^MVC]*)", path):
        coordinates = [float(number) for number in text.split()]
        points = [(x, y), (x, coordinates[0])] if command == "V" else [coordinates]
        if command == "C":
            points = [
                [
                    (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
                    for a, b, c, d in zip(
                        (x, y), coordinates[:2], coordinates[2:4], coordinates[4:]
                    )
                ]
                for t in (0, 0.25, 0.5, 0.75, 1)
            ]
        for (a, b), (c, d) in pairwise(points):
            yield Rect(min(a, c), min(b, d), max(a, c), max(b, d))
        x, y = points[-1]


def has_overlap(a, b):
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom


def is_inside(a, b):
    return b.left <= a.left and b.top <= a.top and a.right <= b.right and a.bottom <= b.bottom


def assert_valid_geometry(svg):
    """Assert that boxes and edges lie on the canvas, and that neither intersects another box.

    Each box must also lie entirely inside or entirely outside each cluster.
    """
    root = fromstring(svg)
    canvas = Rect(0, 0, float(root.get("width")), float(root.get("height")))
    clusters = find_rects(root, "frame") + find_rects(root, "block")
    bands = defaultdict(list)

    def get_bands(rect):
        return [
            bands[band]
            for band in range(int(rect.top // BAND_HEIGHT), int(rect.bottom // BAND_HEIGHT) + 1)
        ]

    for box in find_rects(root, "card") + find_rects(root, "tag"):
        assert is_inside(box, canvas)
        assert all(is_inside(box, cluster) or not has_overlap(box, cluster) for cluster in clusters)
        for band in get_bands(box):
            assert not any(has_overlap(box, other) for other in band)
            band.append(box)
    for path in root.iter(f"{SVG}path"):
        for segment in iter_segment_bounds(path.get("d")) if "line" in path.get("class") else ():
            assert is_inside(segment, canvas)
            assert not any(has_overlap(segment, box) for band in get_bands(segment) for box in band)


def assert_graph_is_fully_drawn(graph, svg):
    """Assert that each node and edge of `graph` is drawn in `svg` or inlined into a node box.

    An inlined shape subgraph needs a lettered edge for each tensor whose shape it reads, unless
    that tensor is an input of the node.
    """
    root = fromstring(svg)
    box_titles = {box.get("id"): box.findtext(f"{SVG}title") for box in find_groups(root, "node")}
    edge_count = shape_edge_count = 0
    for scope in graph.scopes():
        prefix = "n" + "".join(f"{key}_{index}_" for key, index in scope.address)
        nodes, covered = scope.graph.nodes, set()
        for node in nodes.values():
            title = box_titles.get(f"{prefix}{node.key}")
            tensors = set()
            for port, input_port in enumerate(node.inputs if title is not None else ()):
                pending = [input_port.source] * (f"\n{port}: " in title)
                edge_count += input_port.source is not None and not pending
                for key in pending:
                    assert f"\n{port}: {escape_unprintable(nodes[key].name)}" in title
                    covered.add(key)
                    for inner_port in nodes[key].inputs:
                        if (
                            nodes[key].spec.reads_shape_only
                            and f"{prefix}{inner_port.source}" in box_titles
                        ):
                            tensors.add(inner_port.output_ref)
                        elif inner_port.source is not None and inner_port.source not in pending:
                            pending.append(inner_port.source)
            shape_edge_count += len(tensors - {input_port.output_ref for input_port in node.inputs})
        assert all(key in covered or f"{prefix}{key}" in box_titles for key in nodes)
    assert len(find_groups(root, "edge")) == edge_count
    labeled_edges = [
        edge_group
        for edge_group in find_groups(root, "link")
        if edge_group.find(f"{SVG}text") is not None
    ]
    letters = [text.text for edge in labeled_edges for text in edge.findall(f"{SVG}text")]
    assert sum(map(str.isalpha, letters)) == shape_edge_count
