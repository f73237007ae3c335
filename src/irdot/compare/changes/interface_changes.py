"""Changes to the order and the public names of a model's inputs and outputs."""

from irdot.compare.changes.field_changes import FieldChange, get_field_kinds
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.options import DiffOptions
from irdot.dialects.generated_names import mask_io_name
from irdot.graph import Graph, Node, format_value, split_names


def add_interface_changes(model: ScopeDiff, options: DiffOptions) -> None:
    """Add the changes to `model`. Positions count only matched nodes: a new input moves none."""
    before, after = model.before, model.after
    compares_order = before.has_ports and after.has_ports and "position" not in options.ignored
    for role in ("input", "output"):
        matched_nodes = [
            n for n in before.nodes.values() if n.role == role and n.key in model.pairs
        ]
        matched_keys = {model.pairs[node.key] for node in matched_nodes}
        ordered_keys = [key for key in after.nodes if key in matched_keys]
        positions = {key: position for position, key in enumerate(ordered_keys)}
        for position, a in enumerate(matched_nodes):
            b = model.get_matched_node(a.key)
            if compares_order and positions[b.key] != position:
                model.add_field(a.key, FieldChange("position", position, positions[b.key]))
            is_reported = "tensor_names" in get_field_kinds(model.changed.get(a.key, ()))
            if "names" in options.ignored or is_reported:
                continue
            old, new = _get_public_names(before, a), _get_public_names(after, b)
            if old and new and old != new:
                model.add_field(a.key, FieldChange("caller_names", old, new, role))


def _get_public_names(graph: Graph, node: Node) -> frozenset[str]:
    """Return the names that callers use for the input or output `node`, even generated ones."""
    attribute = node.dialect_spec.attributes.output_names_attr
    if attribute is not None and attribute in node.attrs:
        names = list(split_names(format_value(node.attrs[attribute])))
    else:
        tensors = node.outputs or [graph.get_input_tensor(input_port) for input_port in node.inputs]
        names = [name for tensor in tensors for name in tensor.names]
    return frozenset(mask_io_name(name) for name in names if name)
