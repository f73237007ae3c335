"""The implementation of `Graph`'s edit methods. An ambiguous request raises UsageError."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from irdot.errors import UsageError
from irdot.graph.attrs import Attrs, FrozenDict
from irdot.graph.editor import GraphEditor
from irdot.graph.lookup import locate_node
from irdot.graph.node import Input, Node, NodeRef
from irdot.graph.node_spec import New
from irdot.graph.subgraph_editing import replace_subgraph

if TYPE_CHECKING:
    from irdot.graph.model import Graph


def get_top_level_node(graph: Graph, node: NodeRef) -> Node:
    address, key = locate_node(graph, node)
    if address:
        name = graph.get_subgraph(address).nodes[key].name
        raise UsageError(f"'{name}' is in a body; `scopes()` yields the graph of each body")
    return graph.nodes[key]


def apply_edit(model: Graph, node: NodeRef, edit: Callable[[Graph, Node], Graph]) -> Graph:
    """Apply `edit` to the graph or body that contains `node`, and return the new model."""
    address, key = locate_node(model, node)
    graph = model.get_subgraph(address)
    return replace_subgraph(model, address, edit(graph, graph.nodes[key]))


def insert_after(graph: Graph, node: Node, new: New, port: int | None) -> Graph:
    editor = GraphEditor(graph)
    port = editor.resolve_output_port(node, port)
    created = editor.create_node(new.replace_inputs(Input(node.key, port), *new.inputs), node.name)
    editor.transfer_output_names(node.key, port, Input(created.key))
    for edge in graph.consumers[node.key]:
        if edge.source_port == port:
            _set_input(editor, edge.target, edge.target_port, Input(created.key))
    return editor.build_graph()


def insert_before(graph: Graph, node: Node, new: New, port: int | None) -> Graph:
    editor = GraphEditor(graph)
    port = _resolve_input_port(editor, node, port)
    created = editor.create_node(new.replace_inputs(node.inputs[port], *new.inputs), node.name)
    _keep_output_name(editor, node, port, Input(created.key))
    _set_input(editor, node.key, port, Input(created.key))
    return editor.build_graph()


def erase_node(graph: Graph, node: Node, keep: int | None) -> Graph:
    editor = GraphEditor(graph)
    replacements = []
    if graph.consumers[node.key]:
        port = _resolve_input_port(editor, node, keep)
        forwarded = editor.resolve_operand(node.inputs[port], node.name)
        if len({edge.source_port for edge in graph.consumers[node.key]}) > 1:
            raise UsageError(
                f"several outputs of '{node.name}' are used, and one input cannot replace them all"
            )
        replacements = [forwarded] * len(node.outputs)
    editor.replace_uses(node, replacements)
    return editor.build_graph()


def replace_node(graph: Graph, node: Node, new: New) -> Graph:
    if not isinstance(new, New):
        raise UsageError(f"new must be a New or a New.const, not {type(new).__name__}")
    editor = GraphEditor(graph)
    inherits_inputs = not new.inputs and not new.weights
    created = editor.create_node(
        new.replace_inputs(*node.inputs) if inherits_inputs else new, node.name, replaced=node
    )
    editor.replace_uses(node, [Input(created.key, port) for port in range(len(created.outputs))])
    edited = editor.build_graph()
    # Keep the replaced node's index, because node order defines the order of inputs and outputs.
    indices = {key: index for index, key in enumerate(graph.nodes)}
    indices[created.key] = indices[node.key]
    return edited.replace(
        sorted(edited.nodes.values(), key=lambda n: indices.get(n.key, len(indices)))
    )


def copy_nodes(graph: Graph, nodes: list[Node], suffix: str) -> Graph:
    editor = GraphEditor(graph)
    keys: dict[int | None, int] = {node.key: editor.reserve_key() for node in nodes}
    for node in {node.key: node for node in nodes}.values():
        editor.set_node(
            node._replace(
                key=keys[node.key],
                name=editor.reserve_name(node.name + suffix),
                inputs=tuple(p._replace(source=keys.get(p.source, p.source)) for p in node.inputs),
                outputs=tuple(tensor._replace(names=()) for tensor in node.outputs),
                control_dependencies=tuple(keys.get(key, key) for key in node.control_dependencies),
                attrs=_remove_attr(node.attrs, node.dialect_spec.attributes.output_names_attr),
                id=None,
            )
        )
    return editor.build_graph()


def _remove_attr(attrs: Attrs, name: str | None) -> Attrs:
    return FrozenDict({key: attrs[key] for key in attrs if key != name}) if name in attrs else attrs


def connect_nodes(
    graph: Graph, source: Node, source_port: int | None, target: Node, port: int
) -> Graph:
    editor = GraphEditor(graph)
    if not 0 <= port <= len(target.inputs):
        raise UsageError(f"'{target.name}' has no input {port}")
    input_port = Input(source.key, editor.resolve_output_port(source, source_port))
    _keep_output_name(editor, target, port, input_port)
    _set_input(editor, target.key, port, input_port)
    return editor.build_graph()


def _keep_output_name(editor: GraphEditor, node: Node, port: int, input_port: Input) -> None:
    """Move the name of the output `node` to `input_port`, unless another input or output has it."""
    old = node.inputs[port] if port < len(node.inputs) else Input(None)
    if node.role != "output" or old.source is None or old.output_ref == input_port.output_ref:
        return
    graph = editor.graph
    edges = [edge for edge in graph.consumers[old.source] if edge.source_port == old.port]
    roles = [graph.nodes[edge.target].role for edge in edges]
    if graph.nodes[old.source].role != "input" and roles.count("output") == 1:
        editor.transfer_output_names(old.source, old.port, input_port)


def _set_input(editor: GraphEditor, key: int, port: int, input_port: Input) -> None:
    node = editor.nodes[key]
    editor.set_node(
        node._replace(inputs=(*node.inputs[:port], input_port, *node.inputs[port + 1 :]))
    )


def _resolve_input_port(editor: GraphEditor, node: Node, port: int | None) -> int:
    """Validate and return `port`. None selects the only input, or the only non-constant one."""
    if port is None:
        required = [i for i, input_port in enumerate(node.inputs) if not input_port.optional]
        constants = editor.graph.constants
        candidates = [i for i in required if node.inputs[i].source not in constants] or required
        if len(candidates) > 1:
            raise UsageError(
                f"'{node.name}' has {len(candidates)} candidate inputs; specify the port"
            )
        port = candidates[0] if candidates else 0
    if not 0 <= port < len(node.inputs):
        raise UsageError(f"'{node.name}' has no input {port}")
    return port
