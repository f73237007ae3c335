"""Pattern-based graph rewriting."""

from collections.abc import Callable

from irdot.analysis.patterns.matcher import Match, PatternMatcher, iter_matches
from irdot.graph import Graph, Input, Scope
from irdot.graph.editor import GraphEditor
from irdot.graph.node_spec import New, OperandSpec
from irdot.graph.subgraph_editing import apply_to_all_graphs

Replacement = OperandSpec | list[OperandSpec] | None


def replace_matches(
    model: Graph, matchers: list[PatternMatcher], replace: Callable[[Match], Replacement]
) -> Graph:
    """Replace the root of each match, in bodies too, with the result of `replace`."""

    def rewrite_graph(graph: Graph) -> Graph:
        editor = GraphEditor(graph)
        # Reverse topological order: of two overlapping matches, the downstream one is applied.
        for match in reversed(list(iter_matches(Scope(graph), matchers))):
            root = match.root
            if root.key not in editor.nodes or (result := replace(match)) is None:
                continue
            if isinstance(result, New):
                new_node = editor.create_node(result, root.name, replaced=root)
                replacements = [Input(new_node.key, port) for port in range(len(new_node.outputs))]
            else:
                operands = result if isinstance(result, list) else [result]
                replacements = [editor.resolve_operand(operand, root.name) for operand in operands]
            editor.replace_uses(root, replacements, [node.key for node in match.nodes])
        return editor.build_graph()

    return apply_to_all_graphs(model, rewrite_graph)
