"""Per-node diagnostics from ONNX's checker and its strict shape inference.

Both stop at the first error, so the rejected node is exempted or removed from the `CheckerModel`
and they are run again. A valid model takes one call of each.
"""

import copy
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx import checker

from irdot.dialects.onnx import get_schema
from irdot.errors import UsageError
from irdot.formats.diagnostic import Diagnostic, Severity
from irdot.formats.onnx.checker_model import (
    TAG_PATTERN,
    CheckerModel,
    is_edited,
    make_data_external,
)
from irdot.formats.onnx.proto_traversal import (
    collect_used_names,
    get_subgraphs,
    iter_graphs,
    toposort_nodes,
)
from irdot.formats.onnx.shapes import run_onnx_inference
from irdot.formats.onnx.types import convert_type_proto, decode_text, get_dtype, read_opsets
from irdot.graph import Blob, Graph, are_incompatible
from irdot.graph.path_redaction import redact_paths

CHECKER_RULE, INFERENCE_RULE, WEIGHTS_RULE = "onnx-checker", "onnx-inference", "missing-weights"
MAX_INFERENCE_RUNS = 25  # each run finds one error, and traverses the whole model

_EXTERNAL_DATA_ERROR = "Cannot parse data from external tensors"
# "existing elem type: (1) vs (7)", with the inferred type code first.
_DTYPE_MISMATCH_PATTERN = re.compile(r"existing elem type: \((\d+)\) vs \((\d+)\)")
# The name x in "'x'", "tensor name: x)", "x initializer" or "x in initializer".
_VALUE_NAME_PATTERN = re.compile(
    r"'([^']+)'|tensor name: ([^)]+)\)|^(\S+) (?:initializer|in initializer)"
)
# Context that ONNX adds to a message, which duplicates the location of the finding.
_BOILERPLATE_PATTERN = re.compile(
    r"\[\w+Error\] |Inference error\(s\): |\(op_type:[^)]*\): |==> Context:.*| ?\(irdot#\d+\)"
)


def validate_graph(graph: Graph, has_valid_edges: bool) -> list[Diagnostic]:
    """Return the diagnostics of an ONNX `graph`. An edited one is checked as it would be saved."""
    if not has_valid_edges and is_edited(graph):
        return []
    try:
        checked = CheckerModel(graph)
    except UsageError as error:
        keys = [n.key for n in graph.nodes.values() if str(error).startswith(f"'{n.name}'")]
        return [Diagnostic(CHECKER_RULE, ((), keys[0]) if keys else None, str(error))]
    diagnostics = list(_check_external_files(checked))
    for name, original_name in graph.format_data.model.original_names.items():
        if node_id := checked.find_node_by_name(name):
            message = (
                f"two values are called '{original_name}', so onnx-ir would save an invalid model"
            )
            diagnostics.append(Diagnostic(CHECKER_RULE, node_id, message, "warning"))
    if checked.model.ir_version > onnx.IR_VERSION:
        message = (
            f"its IR version {checked.model.ir_version} is too new for onnx {onnx.__version__}, "
            "so ONNX's checks were skipped; upgrade onnx"
        )
        return [*diagnostics, Diagnostic(CHECKER_RULE, None, message, "warning")]
    for tag in checked.runtime_only_tags:
        message = "this op is defined by ONNX Runtime, but not by ONNX"
        diagnostics.append(
            Diagnostic(CHECKER_RULE, checked.find_node_by_tags([tag]), message, "note")
        )
    invalid_tags: set[str] = set()
    if not has_valid_edges:  # any other ONNX error would be a consequence of the invalid edges
        return [*diagnostics, *_check_nodes(checked, invalid_tags)]
    if _capture_error(checker.check_model, checked.model):
        diagnostics += _check_node_order(checked)
        diagnostics += _check_nodes(checked, invalid_tags)
        diagnostics += _check_io_types(checked)
        diagnostics += _check_model_structure(checked)
    diagnostics += _check_sparse_initializers(checked)
    return [*diagnostics, *_check_inference(checked, invalid_tags)]


def _capture_error(validate: Callable[..., object], *arguments: Any) -> str | None:
    try:
        validate(*arguments)
    except Exception as error:  # the C++ extension raises many exception types
        return str(error).strip() or type(error).__name__
    return None


def _format_error(error_text: str) -> str:
    if codes := _DTYPE_MISMATCH_PATTERN.search(error_text):
        inferred, declared = (get_dtype(int(code)) for code in codes.groups())
        return f"its output is inferred as {inferred}, but declared as {declared}"
    return TAG_PATTERN.sub("", " ".join(_BOILERPLATE_PATTERN.sub("", error_text).split()))


def _locate_error(checked: CheckerModel, rule: str, error_text: str) -> Diagnostic:
    """Return a diagnostic at the node whose tag is in `error_text`, else at the value it names."""
    node_id = checked.find_node_by_tags(TAG_PATTERN.findall(error_text))
    if node_id is None and (name_match := _VALUE_NAME_PATTERN.search(error_text)):
        node_id = checked.find_node_by_name(next(filter(None, name_match.groups())))
    return Diagnostic(
        rule, node_id, _format_error(error_text), has_unreliable_types=rule == INFERENCE_RULE
    )


def _check_external_files(checked: CheckerModel) -> Iterator[Diagnostic]:
    """Yield at most one diagnostic per file. Truncation is reported per constant elsewhere."""
    for location, name in checked.external_locations.items():
        file = checked.weights.files.get(location)
        severity: Severity = "warning"
        if file is not None and file.size is not None:
            if not _is_linked(file.path, location):
                continue
            message = f"{file.path.name} is linked, which ONNX Runtime accepts and onnx rejects"
            severity = "note"
        elif file is not None:
            message = str(Blob(0, file).explain_unreadable())
        elif checked.weights.model_path is None:
            message, severity = f"{location} was not loaded with the model", "note"
        else:
            message = f"'{location}' is not in the model's directory"
        yield Diagnostic(
            WEIGHTS_RULE,
            checked.find_node_by_name(name),
            f"external data {redact_paths(message)}",
            severity,
        )


def _is_linked(path: Path, location: str) -> bool:
    """Return whether `path` is a hard link, or any component of `location` a symbolic link."""
    components = [path, *path.parents][: len(Path(location).parts)]
    return any(map(os.path.islink, components)) or (path.is_file() and path.stat().st_nlink > 1)


def _check_node_order(checked: CheckerModel) -> Iterator[Diagnostic]:
    """Report each graph that is not in topological order, and sort it as runtimes do."""
    for _, root_graph in checked.get_roots():
        for graph in iter_graphs(root_graph):
            tags = [node.name for node in graph.node]
            in_order = toposort_nodes(graph.node)
            if misplaced := [tag for tag, node in zip(tags, in_order) if tag != node.name]:
                message = "it precedes a producer of its inputs, which ONNX's checker rejects"
                yield Diagnostic(
                    CHECKER_RULE, checked.find_node_by_tags([misplaced[0]]), message, "warning"
                )
                indices = {node.name: index for index, node in enumerate(in_order)}
                graph.node.sort(key=lambda node, indices=indices: indices[node.name])


def _check_nodes(checked: CheckerModel, invalid_tags: set[str]) -> Iterator[Diagnostic]:
    """Report and exempt each node that the checker rejects; add its tag to `invalid_tags`."""
    for root, root_graph in checked.get_roots():
        context = checker.C.CheckerContext()
        context.ir_version = checked.model.ir_version
        opsets = read_opsets(root).items()
        context.opset_imports = {domain: n for domain, n in opsets if abs(n) < 2**31}  # a C int
        for graph in iter_graphs(root_graph):
            for node in graph.node:
                if node.name in checked.runtime_only_tags:
                    continue
                error_text = _capture_error(
                    checker.check_node, _copy_with_empty_bodies(node), context
                )
                if root is not checked.model:
                    error_text = error_text or _find_opset_conflict(node, root, checked.model)
                if error_text and _EXTERNAL_DATA_ERROR not in error_text:
                    yield Diagnostic(
                        CHECKER_RULE,
                        checked.find_node_by_tags([node.name]),
                        _format_error(error_text),
                    )
                    invalid_tags.add(node.name)
                if error_text:
                    checked.exempt_node(node, root)


def _find_opset_conflict(node: onnx.NodeProto, function: Any, model: onnx.ModelProto) -> str | None:
    """Return an error if `node` has different schemas in the opsets of `function` and `model`."""
    op, domain = decode_text(node.op_type), decode_text(node.domain)
    function_opset, model_opset = read_opsets(function).get(domain), read_opsets(model).get(domain)
    if function_opset is None or model_opset is None:
        return None
    function_schema = get_schema(op, domain, function_opset)
    model_schema = get_schema(op, domain, model_opset)
    if function_schema is None or (
        model_schema and model_schema.since_version == function_schema.since_version
    ):
        return None
    return (
        f"{op} differs between opset {function_opset} of its function "
        f"and opset {model_opset} of the model"
    )


def _copy_with_empty_bodies(node: onnx.NodeProto) -> onnx.NodeProto:
    """Return a copy of `node` with empty bodies, whose captured values would be undefined."""
    node_copy = copy.deepcopy(node)
    for _, body in get_subgraphs(node_copy):
        body.Clear()
        body.name = "body"
    return node_copy


def _check_io_types(checked: CheckerModel) -> Iterator[Diagnostic]:
    proto, graph = checked.model.graph, checked.graph
    for role, values in (("input", proto.input), ("output", proto.output)):
        keys = {node.name: node.key for node in graph.nodes.values() if node.role == role}
        for value in values:
            if error_text := _capture_error(checker.check_value_info, value):
                name = decode_text(value.name)
                node_id = ((), keys[name]) if name in keys else checked.find_node_by_name(name)
                if role == "output" and not value.HasField("type"):
                    problem = "it has no type, which ONNX's checker rejects and runtimes infer"
                    yield Diagnostic(CHECKER_RULE, node_id, problem, "warning")
                else:
                    yield Diagnostic(CHECKER_RULE, node_id, _format_error(error_text))


def _check_model_structure(checked: CheckerModel) -> Iterator[Diagnostic]:
    """Yield the first checker error that concerns neither a node nor an input or output type."""
    model = copy.deepcopy(checked.model)
    for value in (*model.graph.input, *model.graph.output):
        value.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, []))
    error_text = _capture_error(checker.check_model, model)
    if error_text and _EXTERNAL_DATA_ERROR not in error_text:
        yield _locate_error(checked, CHECKER_RULE, error_text)


def _check_sparse_initializers(checked: CheckerModel) -> Iterator[Diagnostic]:
    """Report sparse initializers that are declared as dense, and densify them as runtimes do."""
    graph = checked.model.graph
    if not graph.sparse_initializer:
        return
    declared = (*graph.input, *graph.value_info)
    dense = {value.name for value in declared if value.type.HasField("tensor_type")}
    for sparse in list(graph.sparse_initializer):
        if sparse.values.name in dense:
            name, type_code = decode_text(sparse.values.name), sparse.values.data_type
            make_data_external(
                graph.initializer.add(name=name, data_type=type_code, dims=sparse.dims)
            )
            graph.sparse_initializer.remove(sparse)
            message = "it is sparse but declared as dense, which ONNX's inference rejects"
            yield Diagnostic(INFERENCE_RULE, checked.find_node_by_name(name), message, "warning")


def _check_inference(checked: CheckerModel, invalid_tags: set[str]) -> Iterator[Diagnostic]:
    """Yield inference errors. Unknown ops are removed first: ONNX suppresses errors after one."""
    model = checked.model
    untyped = [
        value.name for value in model.graph.input if convert_type_proto(value.type).dtype is None
    ]
    _remove_nodes(checked, checked.find_top_level_tags(invalid_tags), untyped)
    for _ in range(MAX_INFERENCE_RUNS):
        first_error = _find_first_error(model)
        if first_error is None:
            return
        tags = TAG_PATTERN.findall(first_error)
        if not tags and (conflicts := list(_check_initializer_types(checked))):
            yield from conflicts
            continue
        if _EXTERNAL_DATA_ERROR not in first_error:
            # The cause may be an unknown op in the node's body, whose output has no type.
            is_opaque = bool(tags) and tags[-1] in checked.opaque_tags
            diagnostic = _locate_error(checked, INFERENCE_RULE, first_error)
            yield diagnostic._replace(severity="warning") if is_opaque else diagnostic
        if not tags or not _remove_nodes(checked, {tags[0]}):
            return
    if _capture_error(_infer_strictly, model):
        message = f"there are more inference errors than the first {MAX_INFERENCE_RUNS}"
        yield Diagnostic(INFERENCE_RULE, None, message, "note")


def _find_first_error(model: onnx.ModelProto) -> str | None:
    """Return the first line of the earliest inference error in `model`, or None.

    ONNX defers some errors and raises others immediately, so a later error can hide its cause.
    Inference is therefore repeated on the nodes before the reported one, until they pass.
    """
    first_error = None
    while error_text := _capture_error(_infer_strictly, model):
        first_error = error_text.partition("\n")[0]
        names, tag = [node.name for node in model.graph.node], TAG_PATTERN.search(first_error)
        if tag is None or tag[0] not in names:
            break
        model = copy.deepcopy(model)
        del model.graph.node[names.index(tag[0]) :]
    return first_error


def _check_initializer_types(checked: CheckerModel) -> Iterator[Diagnostic]:
    """Report initializers that contradict their declared type, and remove their consumers.

    ONNX's own error for this case does not name the initializer.
    """
    graph = checked.model.graph
    initializers = {tensor.name: tensor for tensor in graph.initializer}
    conflicting_names = set()
    for value in (*graph.input, *graph.value_info, *graph.output):
        if value.name in initializers and value.type.HasField("tensor_type"):
            tensor = initializers[value.name]
            type_proto = onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
            actual, declared = convert_type_proto(type_proto), convert_type_proto(value.type)
            has_other_dtype = declared.dtype not in (None, actual.dtype)
            if has_other_dtype or are_incompatible(actual.shape, declared.shape):
                message = f"its data is {actual}, but it is declared as {declared}"
                yield Diagnostic(
                    INFERENCE_RULE, checked.find_node_by_name(decode_text(value.name)), message
                )
                value.type.CopyFrom(type_proto)
                conflicting_names.add(value.name)
    _remove_nodes(checked, set(), conflicting_names)


def _infer_strictly(model: onnx.ModelProto) -> None:
    run_onnx_inference(model, check_type=True, strict_mode=True)


def _remove_nodes(
    checked: CheckerModel, invalid_tags: set[str], untyped_names: Iterable[str] = ()
) -> bool:
    """Remove `invalid_tags`, unknown ops and nodes with untyped inputs from the top-level graph.

    In ``a -> b -> c -> d``, an invalid `a` also removes `b`, because the declared output type of
    `a` is unreliable. If the output of `b` has a declared type, `c` and `d` are still checked.
    `untyped_names` are further values to treat as untyped. Returns whether any node was removed.
    """
    graph = checked.model.graph
    untyped = set(untyped_names)
    if not invalid_tags and not untyped and not checked.opaque_tags:
        return False
    declared = {v.name for v in (*graph.value_info, *graph.output) if v.HasField("type")}
    dropped = []
    for index, node in enumerate(graph.node):
        if node.name in invalid_tags:
            untyped.update(filter(None, node.output))
            dropped.append(index)
            continue
        has_untyped_input = not untyped.isdisjoint(collect_used_names(node))
        if has_untyped_input or node.name in checked.opaque_tags:
            untyped.update(name for name in node.output if name and name not in declared)
            if has_untyped_input or not checked.has_bodies(node):
                dropped.append(index)
    for index in reversed(dropped):
        del graph.node[index]
    return bool(dropped)
