"""Locators and sample graphs that the viewer tests share."""

import irdot
from tests.builders import Builder, build_decoder


def locate_node_box(page, name):
    return page.locator(f"g.node:has(text.name:text-is('{name}'))")


def search_for(page, query):
    page.fill("#search", query)
    page.keyboard.press("Enter")


def locate_selected_name(page):
    return page.locator("#details p.name")


def get_summary_text(page):
    return normalize_whitespace(" ".join(page.locator("#summary .entry").all_text_contents()))


def normalize_whitespace(text):
    return " ".join(text.split())


def build_modular_graph(layers, outlier_layer=None):
    """Return layers of ``attn`` and ``mlp`` modules. `outlier_layer` has a different attribute."""
    b = Builder(shape=(3, 3))
    x = b.add_input("x")
    for index in range(layers):
        for module, ops in (("attn", ("q", "softmax", "out")), ("mlp", ("up", "act", "down"))):
            y = x
            for name, op in zip(
                ops, ("MatMul", "SoftMax" if module == "attn" else "Elu", "MatMul")
            ):
                name = f"layers.{index}.{module}.{name}"
                if op == "MatMul":
                    weight = b.add_const(*range(index, index + 9), name=f"{name}.w", shape=(3, 3))
                    y = b.add_op(op, y, weight, name=name)
                else:
                    y = b.add_op(
                        op, y, name=name, attrs={"alpha": 2 if index == outlier_layer else 1}
                    )
            x = b.add_op("Add", x, y, name=f"layers.{index}.{module}_add")
    b.add_output(b.add_op("Tanh", x, name="head"), "y")
    return b.build_graph()


def build_renaming_trace():
    """Return a trace that renames ``layers.1.softmax``, and removes it two passes later."""
    trace, graph = irdot.Trace(), build_decoder(3)
    trace.record("start", graph)
    trace.record("Idle", graph)
    nodes = graph.nodes.values()
    graph = graph.replace(
        n._replace(name="probs") if n.name == "layers.1.softmax" else n for n in nodes
    )
    trace.record("Rename", graph)
    for op in ("Tanh", "SoftMax"):
        graph = irdot.simplify(graph, hide=op)
        trace.record(f"Drop{op}", graph)
    return trace
