"""Structural rules: edges, cycles, outputs, state and bodies."""

import re
from collections import Counter
from collections.abc import Iterator

from irdot.analysis.checks.finding import RuleViolation, Severity
from irdot.analysis.checks.tensors import get_reliable_tensor
from irdot.graph import Body, Graph, Input, Node, Scope, Tensor
from irdot.graph.traversal import find_reachable, get_producer_keys
from irdot.support.text_formatting import format_count

_MAX_CYCLE_NODES_SHOWN = 12
_ELEMENT_SHAPE = re.compile(r"<.*>")  # in the type of a container, such as sequence(f32<2,3>)


def find_structure_errors(scope: Scope, read_variables: set[str]) -> Iterator[RuleViolation]:
    """Yield the errors in `scope`. `read_variables` covers the reads of the whole model."""
    graph = scope.graph
    subject = f"body '{scope.body.name}'" if scope.body else "the graph"
    if not graph.nodes:
        yield RuleViolation("empty-graph", None, f"{subject} has no nodes")
    elif not graph.outputs and not (scope.body and scope.body.outputs):
        yield RuleViolation("no-outputs", None, f"{subject} has no outputs")
    yield from _check_invalid_edges(graph)
    yield from _check_unconnected_inputs(scope)
    for node in graph.nodes.values():
        is_assign = node.role == "assign" and node.variable is not None
        if is_assign and node.variable not in read_variables:
            message = f"variable '{node.variable}' is never read"
            yield RuleViolation("assign-without-read", node.key, message)
        for body in node.bodies:
            yield from _check_port_maps(node, body)
        if len(node.bodies) == 2 and node.spec.is_conditional:
            yield from _check_branches(node)
    yield from _check_cycles(graph)


def _check_invalid_edges(graph: Graph) -> Iterator[RuleViolation]:
    for source, source_port, target, target_port, problem in graph.invalid_edges:
        port = None if target_port is None else f"input {target_port}"
        if source is None or target is None or source_port is None or target_port is None:
            yield RuleViolation(
                "dangling-edge", source if target is None else target, problem, port
            )
        else:
            existing = graph.nodes[target].inputs[target_port : target_port + 1]
            keys = [*(input_port.source for input_port in existing), source]
            names = " and ".join(f"'{graph.nodes[key].name}'" for key in keys if key is not None)
            yield RuleViolation("doubly-fed-input", target, f"{port} is connected to {names}", port)


def _check_unconnected_inputs(scope: Scope) -> Iterator[RuleViolation]:
    graph = scope.graph
    exempt_ports = {(edge.target, edge.target_port) for edge in graph.invalid_edges}
    # Legacy IR treats an unconnected port as a model input, and maps body inputs directly to one.
    severity: Severity = "warning" if graph.dialect_spec.has_implicit_inputs else "error"
    if graph.dialect_spec.has_implicit_inputs and scope.body:
        exempt_ports |= {(entry.node, entry.port) for entry in scope.body.inputs}
    for node in graph.nodes.values():
        input_ports = node.inputs or ((Input(None),) if node.role == "output" else ())
        for index, input_port in enumerate(input_ports):
            if (
                input_port.source is None
                and not input_port.optional
                and (node.key, index) not in exempt_ports
            ):
                port = f"input {index}"
                yield RuleViolation(
                    "unconnected-input", node.key, f"{port} is not connected", port, severity
                )


def _check_port_maps(parent: Node, body: Body) -> Iterator[RuleViolation]:
    sides = (
        ("input", body.inputs, len(parent.inputs)),
        ("output", body.outputs, len(parent.outputs)),
    )
    # In formats that connect ports by value name, an initializer can serve as an input.
    allows_any_role = body.graph.implicit_outputs or body.graph.dialect_spec.has_named_values
    for side, port_maps, count in sides:
        for entry in port_maps:
            port = None if entry.outer is None else f"{side} {entry.outer}"
            body_node = None if entry.node is None else body.graph.nodes[entry.node]
            if body_node is None:
                problem = " to a node that is not in the body"
            elif entry.outer is not None and entry.outer >= count:
                problem = f", but the node has only {format_count(count, side)}"
            elif body_node.role != side and not allows_any_role:
                problem = f" to {body_node.op} '{body_node.name}', which is not an {side}"
            else:
                continue
            message = f"'{body.name}' port_maps {port or 'a special port'}{problem}"
            yield RuleViolation("port-map", parent.key, message, port)


def _check_branches(node: Node) -> Iterator[RuleViolation]:
    then_results, else_results = map(_get_results_by_port, node.bodies)
    counts = [
        len(body.graph.outputs if body.graph.dialect_spec.has_named_values else body.outputs)
        for body in node.bodies
    ]
    if counts[0] != counts[1]:
        message = f"one branch has {format_count(counts[0], 'output')} and the other {counts[1]}"
        yield RuleViolation("if-branches", node.key, message)
    for port, a in then_results.items():
        b = else_results.get(port, a)
        message = f"output {port} is {a} from one branch and {b} from the other"
        if (
            a.dtype
            and b.dtype
            and _ELEMENT_SHAPE.sub("", a.dtype) != _ELEMENT_SHAPE.sub("", b.dtype)
        ):
            yield RuleViolation("if-branches", node.key, message, f"output {port}")
        elif a.shape is not None and b.shape is not None and len(a.shape) != len(b.shape):
            # Runtimes allow it, and everything downstream then has unknown rank.
            yield RuleViolation("if-branches", node.key, message, f"output {port}", "warning")


def _get_results_by_port(body: Body) -> dict[int | None, Tensor]:
    return {
        entry.outer: get_reliable_tensor(body.graph, inputs[0])
        for entry in body.outputs
        if entry.node is not None and (inputs := body.graph.nodes[entry.node].inputs)
    }


def _check_cycles(graph: Graph) -> Iterator[RuleViolation]:
    if not graph.is_cyclic:
        return
    import networkx

    digraph: networkx.DiGraph[int] = networkx.DiGraph()
    for node in graph.nodes.values():
        digraph.add_edges_from(
            (key, node.key) for key in (*get_producer_keys(node), *node.control_dependencies)
        )
    for component in networkx.strongly_connected_components(digraph):
        start = min(component)
        predecessor = next((key for key in digraph.predecessors(start) if key in component), None)
        if predecessor is not None:
            path = networkx.shortest_path(digraph.subgraph(component), start, predecessor)
            names = [graph.nodes[key].name for key in path[:_MAX_CYCLE_NODES_SHOWN]]
            if len(path) > len(names):
                names.append(f"{len(path) - len(names):,} more")
            yield RuleViolation("cycle", start, "a cycle: " + " -> ".join([*names, names[0]]))


def find_structure_warnings(scope: Scope) -> Iterator[RuleViolation]:
    """Yield the violations that are legal but probably unintended."""
    graph, nodes = scope.graph, scope.graph.nodes
    root_keys = [node.key for node in graph.outputs]
    root_keys += [n.key for n in nodes.values() if n.role == "assign" or n.spec.is_side_effect_only]
    if scope.body:
        root_keys += [entry.node for entry in scope.body.outputs if entry.node is not None]
    live = find_reachable(
        root_keys, lambda key: [*get_producer_keys(nodes[key]), *nodes[key].control_dependencies]
    )
    if root_keys and len(live) < len(nodes):
        yield from _report_dead_nodes(scope, nodes.keys() - live)
    yield from _check_duplicate_names(graph)


def _check_duplicate_names(graph: Graph) -> Iterator[RuleViolation]:
    # ONNX has separate namespaces for values and nodes, and inputs and outputs have value names.
    has_role_namespaces = graph.dialect_spec.has_named_values
    names = [
        (_get_explicit_name(node), node.role if has_role_namespaces else None)
        for node in graph.nodes.values()
    ]
    counts = Counter(names)
    if len(counts) == len(names):
        return
    for key, (name, role) in zip(graph.nodes, names):
        count = counts.pop((name, role), 0)
        if name and role != "output" and count > 1:
            yield RuleViolation(
                "duplicate-name", key, f"{count:,} nodes have this name", None, "warning"
            )


def _get_explicit_name(node: Node) -> str:
    """Return "" for a generated name: PyTorch's can repeat in weights and inlined bodies."""
    return "" if node.has_auto_name else node.name


def _report_dead_nodes(scope: Scope, dead: set[int]) -> Iterator[RuleViolation]:
    """Yield one violation per dead sink, with the count of dead nodes upstream of it."""
    graph = scope.graph
    unreported = {key for key in dead if graph.nodes[key].role != "input"}
    for node in graph.nodes.values():
        if node.key not in dead or graph.consumers[node.key]:
            continue
        if node.role != "input":
            upstream = find_reachable(
                [node.key],
                lambda k: [s for s in get_producer_keys(graph.nodes[k]) if s in unreported],
            )
            unreported.difference_update(upstream)
            message = "no output depends on it"
            if len(upstream) > 1:
                message += f" or {format_count(len(upstream) - 1, 'node')} upstream of it"
            yield RuleViolation("dead-node", node.key, message, None, "warning")
        elif not scope.body:
            yield RuleViolation("dead-node", node.key, "this input is unused", None, "note")
