"""Each layout phase in isolation, on graphs small enough to lay out manually."""

from irdot.draw.layout import compute_layout
from irdot.draw.layout.coordinate_assignment import BOX, DUMMY, LayoutNode, assign_x_coordinates
from irdot.draw.layout.crossing_minimization import minimize_crossings
from irdot.draw.layout.edge_routing import route_edges
from irdot.draw.layout.grid import Grid
from irdot.draw.layout.ranks import assign_ranks, insert_connectors
from irdot.draw.scene.elements import Box, Scene, SceneEdge


def build_scene(names, edges, ranks=()):
    """Return a scene of 100x20 node boxes. `names` is like "a b c", `edges` like "a>b b>c"."""
    boxes = {name: Box("card", width=100, height=20, label=name) for name in names.split()}
    for box, rank in zip(boxes.values(), ranks):
        box.rank = rank
    endpoints = [edge.split(">") for edge in edges.split()]
    return Scene(list(boxes.values()), [SceneEdge(boxes[a], boxes[b]) for a, b in endpoints])


def build_box_node(*predecessors):
    return LayoutNode(BOX, left=50, right=50, above=predecessors)


def build_dummy_node(predecessor):
    return LayoutNode(DUMMY, left=0, right=0, above=(predecessor,))


def test_assign_ranks_puts_weight_near_consumer_and_branch_near_producer():
    scene = build_scene("x a b short weight sum", "x>a a>b b>sum x>short short>sum weight>sum")
    assign_ranks(scene.boxes, scene.edges)
    ranks = {box.label: box.rank for box in scene.boxes}
    assert ranks == {"x": 0, "a": 1, "short": 1, "b": 2, "weight": 2, "sum": 3}


def test_long_edge_becomes_stubs_unless_its_target_is_near_the_previous_target():
    scene = build_scene("x a b c d e", "x>a x>b x>c x>d x>e", ranks=[0, 5, 28, 36, 44, 90])

    def format_box(box):
        return f"({box.rows[0].text})" if box.kind == "tag" else box.label

    edges = insert_connectors(scene.boxes, scene.edges)
    endpoints = [f"{format_box(edge.source)}>{format_box(edge.target)}" for edge in edges]
    assert endpoints == ["x>a", "x>b", "x>c", "x>d", "(x)>e", "x>(to e)"]


def test_minimize_crossings_removes_crossing_and_keeps_index_of_isolated_node():
    predecessors, successors = [[], [], [1], [], [0]], [[4], [2], [], [], []]
    assert minimize_crossings([[0, 1], [2, 3, 4]], predecessors, successors) == [[0, 1], [4, 3, 2]]


def test_minimize_crossings_keeps_optimal_order():
    predecessors, successors = [[], [], [0, 1], [0, 1]], [[2, 3], [2, 3], [], []]
    assert minimize_crossings([[0, 1], [2, 3]], predecessors, successors) == [[0, 1], [2, 3]]


def test_assign_x_coordinates_centers_fork_and_join():
    band = ((build_box_node(),), (build_box_node(0), build_box_node(0)), (build_box_node(0, 1),))
    assert assign_x_coordinates(band) == [[60], [0, 120], [60]]


def test_assign_x_coordinates_aligns_chain_and_offsets_skip_edge():
    band = (
        (build_box_node(),),
        (build_box_node(0), build_dummy_node(0)),
        (build_box_node(0), build_dummy_node(1)),
        (build_box_node(0, 1),),
    )
    assert assign_x_coordinates(band) == [[0], [0, 70], [0, 70], [0]]


def test_grid_caches_coordinates_of_identical_bands():
    edges = "a>b a>c b>d c>d d>e d>f e>g f>g"
    scene, cache = build_scene("a b c d e f g", edges, ranks=[0, 1, 1, 2, 3, 3, 4]), {}
    Grid(scene.boxes, scene.edges, cache)
    assert len(cache) == 1
    assert [box.x for box in scene.boxes] == [110, 50, 170, 110, 50, 170, 110]
    assert [box.y for box in scene.boxes] == [0, 50, 50, 100, 150, 150, 200]


def test_routed_edges_bend_only_between_ranks_and_end_at_distinct_points():
    scene = build_scene("a b c", "a>b b>c a>c", ranks=[0, 1, 2])
    route_edges(Grid(scene.boxes, scene.edges, {}), scene.edges)
    assert [(box.x, box.y) for box in scene.boxes] == [(50, 0), (50, 51), (50, 102)]
    assert [link.points for link in scene.edges] == [
        [(50, 20), (50, 51)],
        [(50, 71), (50, 102)],
        [(50, 20), (120, 51), (120, 71), (83, 95), (83, 102)],
    ]


def test_layout_arranges_components_horizontally():
    scene = build_scene("a b c", "a>b")
    compute_layout(scene, left=10, top=5)
    assert [(box.x, box.y) for box in scene.boxes] == [(60, 5), (60, 49), (208, 5)]
    assert (scene.width, scene.height) == (248, 64)
