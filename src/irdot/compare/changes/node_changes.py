"""Field changes between matched nodes, ignoring equivalent representations."""

from collections.abc import Iterator
from itertools import zip_longest

from irdot.compare.changes.attribute_changes import AttributeComparer
from irdot.compare.changes.field_changes import ABSENT, FieldChange
from irdot.compare.options import DiffOptions
from irdot.dialects.generated_names import get_name_pattern
from irdot.dialects.registry import normalize_op_name
from irdot.graph import UNKNOWN, Graph, Input, Node, Tensor, TensorType, Value, normalize_value
from irdot.graph.path_redaction import are_equal_when_redacted, redact_entries

_SINGLE_OP_ROLES = ("input", "output", "const")  # the op name of these is irrelevant


def get_canonical_op(node: Node) -> str:
    """Return the dialect-independent name of the op of `node`."""
    return node.role if node.role in _SINGLE_OP_ROLES else node.spec.canonical_name


class NodeComparer:
    """Compares matched nodes, except for their edges, subgraphs and weight values."""

    def __init__(self, before: Graph, after: Graph, options: DiffOptions) -> None:
        self._before, self._after = before, after
        self._options, self._ignored = options, options.ignored
        self._attribute_comparer = AttributeComparer(before, after, options)
        # A property that only one source can represent is not compared.
        self._one_sided_info = before.missing_info ^ after.missing_info
        # If several Results consume one tensor, saving leaves only one's names on it. So the
        # tensor names of their producers are skipped; `add_interface_changes` compares the Results.
        is_one_saved = {"rank", "result names"} <= self._one_sided_info
        self._result_producer_keys = {
            input_port.source
            for node in (before.outputs if is_one_saved else ())
            if node.dialect_spec.attributes.output_names_attr in node.attrs
            for input_port in node.inputs
        }

    def compare_fields(self, a: Node, b: Node) -> list[FieldChange]:
        changes: list[FieldChange] = []
        if a.op != b.op and not _is_same_op(a, b):
            changes.append(FieldChange("op", a.op, b.op))
        elif (
            a.version != b.version
            and "version" not in self._ignored
            and _has_comparable_versions(a, b)
        ):
            changes.append(FieldChange("version", a.version, b.version))
        if a.attrs != b.attrs and "attrs" not in self._ignored:
            changes += self._attribute_comparer.compare_attributes(a, b)
        if a.declarations != b.declarations:
            changes += self._attribute_comparer.compare_declarations(a, b)
        # The output of an assignment is unused, and old files omit it.
        if a.outputs != b.outputs and (a.role != "assign" or (a.outputs and b.outputs)):
            changes += self._compare_outputs(a, b)
        if "shapes" not in self._ignored:
            changes += self._compare_declared_inputs(a, b)
        if self._options.rt_info:
            changes += self._compare_rt_info(a, b)
        return changes

    def get_weight_names(self, a: Node, b: Node) -> set[str]:
        """Return the names of the weights to compare between the matched nodes `a` and `b`."""
        return a.weights.keys() | b.weights.keys()

    def _compare_outputs(self, a: Node, b: Node) -> Iterator[FieldChange]:
        ignored, old, new = self._ignored, a.outputs, b.outputs
        pairs = list(zip_longest(old, new, fillvalue=UNKNOWN))
        if "shapes" not in ignored and any(self._are_shapes_different(a, x, y) for x, y in pairs):
            yield FieldChange("shape", tuple([t.shape for t in old]), tuple([t.shape for t in new]))
        if "types" not in ignored and any(x.dtype != y.dtype for x, y in pairs):
            yield FieldChange("dtype", tuple([t.dtype for t in old]), tuple([t.dtype for t in new]))
        if "names" in ignored or "tensor names" in ignored or a.key in self._result_producer_keys:
            return
        if any(
            x.names != y.names and _get_name_patterns(x, a) != _get_name_patterns(y, b)
            for x, y in pairs
        ):
            names = tuple([t.names for t in old]), tuple([t.names for t in new])
            yield FieldChange("tensor_names", *names)

    def _are_shapes_different(self, node: Node, x: Tensor, y: Tensor) -> bool:
        if "rank" in self._one_sided_info and node.role != "input" and not x.shape and not y.shape:
            return False  # one source does not distinguish a scalar from an unknown rank
        return x.shape != y.shape

    def _compare_rt_info(self, a: Node, b: Node) -> Iterator[FieldChange]:
        left, right = _collect_rt_info(a), _collect_rt_info(b)
        for key in {**left, **right}:
            if key in left and key in right:
                is_hidden = "marks" in self._one_sided_info and "" in (left[key], right[key])
                is_equal = is_hidden or normalize_value(left[key]) == normalize_value(right[key])
                if is_equal or are_equal_when_redacted(left[key], right[key]):
                    continue
            name, port = key
            yield FieldChange("rt_info", left.get(key, ABSENT), right.get(key, ABSENT), name, port)

    def _compare_declared_inputs(self, a: Node, b: Node) -> Iterator[FieldChange]:
        """Yield the changes to declared input types that conflict with the producer's type."""
        for port, (x, y) in enumerate(zip(a.inputs, b.inputs)):
            if x.declared != y.declared and (
                _get_conflicting_type(self._before, x) != _get_conflicting_type(self._after, y)
            ):
                yield FieldChange("declared", x.declared, y.declared, port=port)


def _has_comparable_versions(a: Node, b: Node) -> bool:
    return (
        bool(a.version and b.version)
        and a.dialect_spec.version_namespace == b.dialect_spec.version_namespace
    )


def _is_same_op(a: Node, b: Node) -> bool:
    """Return whether the op names are equal after normalization. Mul and Multiply are not."""
    if a.role == b.role and a.role in _SINGLE_OP_ROLES:
        return True
    if a.dialect_spec.ignores_case or b.dialect_spec.ignores_case:
        return normalize_op_name(a.op) == normalize_op_name(b.op)
    return a.op == b.op


def _get_conflicting_type(graph: Graph, input_port: Input) -> TensorType | None:
    declared = graph.find_conflicting_declaration(input_port)
    return None if declared is None else declared.type


def _get_name_patterns(tensor: Tensor, node: Node) -> set[str]:
    """Return the names of `tensor` with their generated counters masked."""
    return {get_name_pattern(name, node.op) for name in tensor.names} - {""}


def _collect_rt_info(node: Node) -> dict[tuple[str, int | None], Value]:
    """Return the rt_info by (key, output port). The port is None for the node itself."""
    tables = [(None, node.source_rt_info), *enumerate(tensor.rt_info for tensor in node.outputs)]
    return {
        (name, port): value
        for port, table in tables
        for name, value in redact_entries(table).items()
    }
