"""The content and size of node boxes."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import batched
from typing import TYPE_CHECKING, NamedTuple

from irdot.dialects.registry import get_dialect
from irdot.draw.scene import colors
from irdot.draw.scene.attribute_labels import (
    collect_node_fields,
    format_fields,
    format_node_tooltip,
)
from irdot.draw.scene.elements import (
    MAX_ROW_CHARS,
    PADDING,
    Box,
    Row,
    RowStyle,
    compute_box_height,
    make_row,
)
from irdot.draw.scene.font_metrics import measure_text
from irdot.draw.scene.name_abbreviation import shorten_texts
from irdot.draw.view import Annotation, Coloring, Style
from irdot.graph import (
    COLLAPSED_OPS_KEY,
    DTYPES,
    VALUE_KEY,
    Graph,
    Node,
    NodeId,
    Tensor,
    TensorType,
    Value,
    count_elements,
    format_value,
    normalize_value,
)
from irdot.graph.constants import ConstantChain, SmallConstantReader, format_values
from irdot.graph.short_names import MAX_NAME_CHARS
from irdot.support.text_formatting import escape_unprintable, format_bytes, truncate_middle

if TYPE_CHECKING:
    from irdot.analysis.shape_expressions import ShapeExpr, ShapeOperands

MIN_WIDTH = 96  # pixels
MAX_SHARED_ROW_CHARS = 28  # of a row with several short texts; about the length of a name
# The row limits of each section of a box. The viewer's details panel shows everything.
MAX_ATTRS = MAX_OUTPUTS = 4
MAX_CONSTS, MAX_NOTES = 8, 10
_INPUTS_PER_ROW = 3
_WIDTH_STEP = 16  # widths are rounded up, so that layers 9 and 10 usually share a layout
_DTYPES_BY_ONNX_NAME = {dtype.onnx: name for name, dtype in DTYPES.items() if dtype.onnx}


class InlinedOperands(NamedTuple):
    """The constants and shape expressions that are drawn inside their consumers, by node key."""

    chains: Mapping[int, ConstantChain]
    expressions: Mapping[int, ShapeExpr]
    shapes: Mapping[int, ShapeOperands]  # by the key of the expressions' consumer


class NodeBoxBuilder:
    """Builds the node boxes of one rendering."""

    def __init__(self, style: Style, coloring: Coloring | None, is_muted: bool) -> None:
        self._style, self._coloring, self._is_muted = style, coloring, is_muted
        self._value_reader = SmallConstantReader()
        self._rows_by_type: dict[TensorType, list[Row]] = {}

    def build_box(
        self,
        graph: Graph,
        node_id: NodeId,
        name: str,
        inlined: InlinedOperands,
        annotation: Annotation | None,
        port_notes: Sequence[str],
        counterparts: Sequence[int],
    ) -> Box:
        """Return the box of `node_id`, with the abbreviated `name`.

        `counterparts` are the node's keys in all instances of a collapsed block, if it is in one.
        The box then shows only values that they share.
        """
        node = graph.nodes[node_id[1]]
        title, rows = self._build_title_and_rows(graph, node, name)
        rows += self._build_label_rows(node_id, rows, bool(counterparts))
        tooltip = format_node_tooltip(node)
        if self._style.node_attrs is None:
            rows += _build_input_rows(node, inlined)
        rows += self._build_constant_rows(graph, node, inlined.chains, counterparts, tooltip)
        if node.key in inlined.shapes:
            rows += _build_expression_rows(node, inlined.shapes[node.key])
        for port, input_port in enumerate(node.inputs):
            if (source := input_port.source) is not None and (
                operand := inlined.chains.get(source) or inlined.expressions.get(source)
            ):
                tooltip += [f"{port}: {graph.nodes[key].name}" for key in operand.keys]
        rows += [make_row(port_note, "const") for port_note in port_notes]
        if annotation:
            title = colors.ANNOTATION_PREFIXES[annotation.kind] + title
            rows += _truncate_rows(
                [r for note in annotation.notes for r in _wrap_note(note)], MAX_NOTES
            )
            tooltip += annotation.notes
        annotation_kind = annotation.kind if annotation else None
        color = (
            self._coloring.fills.get(node_id, colors.PALE)
            if self._coloring
            else colors.choose_default_color(node, annotation_kind, self._is_muted)
        )
        title, title_width = _measure_title(title)
        width = max(MIN_WIDTH, title_width, *[r.width + 2 * PADDING for r in rows])
        return Box(
            "card",
            width=math.ceil(width / _WIDTH_STEP) * _WIDTH_STEP,
            height=compute_box_height(len(rows)),
            title=title,
            rows=rows,
            tooltip="\n".join(map(escape_unprintable, tooltip)),
            color=color,
            annotation_kind=annotation_kind,
            label=format_connector_label(node, name),
            node_id=node_id,
        )

    def _build_label_rows(self, node_id: NodeId, rows: list[Row], is_repeated: bool) -> list[Row]:
        """Return the coloring's label, unless `rows` has it or it holds for one instance only."""
        if not self._coloring or node_id not in self._coloring.labels:
            return []
        if isinstance(self._style.color_by, str):
            label = make_row(self._coloring.labels[node_id], "attr")
            return [] if label in rows else [label]
        return [] if is_repeated else [make_row(self._coloring.labels[node_id], "value")]

    def _build_title_and_rows(self, graph: Graph, node: Node, name: str) -> tuple[str, list[Row]]:
        if self._style.node_attrs is None:
            return node.op, self._build_default_rows(graph, node, name)
        texts = format_fields(collect_node_fields(node) | {"name": name}, self._style.node_attrs)
        title = texts.pop("op" if "op" in texts else next(iter(texts), ""), "")
        return title, [
            make_row(text, "name" if key == "name" else "attr") for key, text in texts.items()
        ]

    def _build_default_rows(self, graph: Graph, node: Node, name: str) -> list[Row]:
        rows = [Row(name, "name", measure_text(name))] if name else []
        domain = node.dialect_spec.get_domain(node.version)
        # A node that stands for several collapsed ops belongs to no opset.
        if domain and COLLAPSED_OPS_KEY not in node.declarations:
            rows.append(make_row(f"domain {domain}", "attr"))
        if len(node.outputs) > 1:
            rows += _build_output_rows(node)
        elif node.outputs:
            rows += self._get_tensor_rows(node.outputs[0])
        elif node.inputs:
            rows += self._get_tensor_rows(graph.get_input_tensor(node.inputs[0]))
        if node.attrs:
            rows += _build_attribute_rows(
                tuple(node.attrs.items()), node.dialect, node.spec.is_standard
            )
        for kind, blob in node.weights.items():
            if kind != VALUE_KEY:
                rows.append(make_row(f"{kind}: {format_bytes(blob.size)}", "const"))
            elif (values := self._value_reader.read_values(node)) is not None:
                rows.append(make_row(format_values(values, not node.outputs[0].shape), "const"))
        return rows

    def _get_tensor_rows(self, tensor: Tensor) -> list[Row]:
        """Return one row for the type of `tensor`, or no row if the type is unknown."""
        key = tensor.type
        if key not in self._rows_by_type:
            self._rows_by_type[key] = [make_row(str(tensor), "tensor")] if str(tensor) else []
        return self._rows_by_type[key]

    def _build_constant_rows(
        self,
        graph: Graph,
        node: Node,
        chains: Mapping[int, ConstantChain],
        counterparts: Sequence[int],
        tooltip: list[str],
    ) -> list[Row]:
        """Return rows for constant operands. Add differing weight schemes to `tooltip`."""
        texts = []
        for port, input_port in enumerate(node.inputs):
            if input_port.source is None or input_port.source not in chains:
                continue
            operand = node.spec.get_operand_name(port) or port
            labels = None
            if counterparts:
                from irdot.draw.scene.weight_scheme_labels import describe_schemes

                labels = describe_schemes(graph, chains, counterparts, port)
            if labels:
                texts += [f"{operand}: {text}" for text in labels.summary]
                tooltip += [f"{operand}: {text}" for text in labels.details]
            else:
                texts.append(
                    self._format_constant(node, port, chains[input_port.source], bool(counterparts))
                )
        return _pack_rows(tuple(texts), "const", MAX_CONSTS) if texts else []

    def _format_constant(
        self, node: Node, port: int, chain: ConstantChain, is_repeated: bool
    ) -> str:
        """Return ``axis=-1`` for a small constant, else ``weights: u8[64,64] › Convert``."""
        operand = node.spec.get_operand_name(port)
        values = (
            self._value_reader.read_attribute_operand(chain, node)
            if is_repeated
            else self._value_reader.read_values(chain.base)
        )
        tensor = chain.base.outputs[0] if chain.base.outputs else None
        if values is None or tensor is None or len(format_values(values, False)) > MAX_NAME_CHARS:
            text = f"{operand or port}: {str(tensor or '') or chain.base.op}"
        else:
            is_scalar = count_elements(tensor.shape) == 1 and len(tensor.shape or ()) != 1
            text = (f"{operand}=" if operand else f"{port}: ") + format_values(values, is_scalar)
        return " › ".join([text, *chain.ops])


def _build_input_rows(node: Node, inlined: InlinedOperands) -> list[Row]:
    """Return rows that name the numbered input ports: ``inputs 1: key, 2: value, 3: mask``."""
    texts = [
        f"{port}: {operand}"
        for port, input_port in enumerate(node.inputs[: len(node.spec.operands)])
        if (operand := node.spec.get_operand_name(port))
        and input_port.source is not None
        and input_port.source not in inlined.chains
        and input_port.source not in inlined.expressions
    ]
    if not texts:
        return []
    lines = [", ".join(batch) for batch in batched(texts, _INPUTS_PER_ROW, strict=False)]
    lines[0] = f"{'inputs' if len(texts) > 1 else 'input'} {lines[0]}"
    return [make_row(line, "name") for line in lines]


def _build_expression_rows(node: Node, shapes: ShapeOperands) -> list[Row]:
    """Return rows like ``shape=[dim0,dim1,12,32]``. Truncating one could change its meaning."""
    texts = [
        f"{operand}={text}" if (operand := node.spec.get_operand_name(port)) else f"{port}: {text}"
        for port, text in shapes.texts.items()
    ]
    return _truncate_rows([Row(text, "const", measure_text(text)) for text in texts], MAX_CONSTS)


def _build_output_rows(node: Node) -> list[Row]:
    """Return ``3 × f32[1,8]`` for unnamed outputs of one type, else one row per output."""
    first, names = node.outputs[0], node.spec.outputs
    if not names and all(tensor.type == first.type for tensor in node.outputs):
        return [make_row(f"{len(node.outputs)} × {first}", "tensor")] if str(first) else []
    rows = []
    for port, tensor in enumerate(node.outputs):
        label = f"{port} {names[port]}" if port < len(names) else str(port)
        if str(tensor):
            rows.append(make_row(f"{label}: {tensor}", "tensor"))
        elif tensor.names and port < len(names):  # an output without a name is omitted
            rows.append(make_row(label, "tensor"))
    return _truncate_rows(rows, MAX_OUTPUTS)


@lru_cache(maxsize=4096)
def _pack_rows(texts: tuple[str, ...], style: RowStyle, limit: int) -> list[Row]:
    """Return rows for `texts`, with short ones sharing a row: ``axis=1  keep_dims=true``."""
    joined: list[str] = []
    for text in texts:
        if joined and len(joined[-1]) + len(text) <= MAX_SHARED_ROW_CHARS:
            joined[-1] += f"  {text}"
        else:
            joined.append(text)
    short = shorten_texts([text for text in joined if len(text) > MAX_ROW_CHARS], MAX_ROW_CHARS)
    return _truncate_rows([make_row(short.get(text, text), style) for text in joined], limit)


@lru_cache(maxsize=1024)
def _measure_title(op: str) -> tuple[str, int]:
    text = truncate_middle(escape_unprintable(op), MAX_NAME_CHARS)
    return text, measure_text(text, bold=True) + 2 * PADDING


@lru_cache(maxsize=1024)
def _build_attribute_rows(
    attrs: tuple[tuple[str, Value], ...], dialect: str, is_standard: bool
) -> list[Row]:
    """Return rows for the `attrs` whose name and value `dialect` does not hide.

    In IR, ``strides="2, 2" dilations="1, 1" pads_begin="1, 1" pads_end="1, 1"`` becomes
    ``strides=2,2  pads=1,1``. On a standard ONNX op, ``to=10`` becomes ``to=f16``.
    """
    dialect_spec = get_dialect(dialect)
    rules = dialect_spec.attributes
    hidden_values = (0,) if rules.hides_zeros else ()
    texts = {}
    for name, value in attrs:
        parsed = normalize_value(value, rules.is_typed)
        items = parsed if isinstance(parsed, tuple) else (parsed,)
        base_name = name.rpartition(".")[2]  # a collapsed node has the attributes of several ops
        if base_name not in rules.hidden_attrs and any(
            item not in rules.hidden_values.get(base_name, hidden_values) for item in items
        ):
            text = format_value(value).replace(", ", ",")
            if isinstance(parsed, float) or (isinstance(parsed, int) and "." in text):
                text = f"{parsed:.6g}"
            if is_standard and base_name in rules.dtype_code_attrs and isinstance(value, int):
                text = _DTYPES_BY_ONNX_NAME.get(dialect_spec.get_dtype_name(value) or "", text)
            texts[name] = text
    for name, (first, second) in rules.merged_attrs.items():
        if first in texts and texts[first] == texts.get(second):
            texts[name] = texts.pop(first)
            del texts[second]
    return _pack_rows(tuple(f"{name}={text}" for name, text in texts.items()), "attr", MAX_ATTRS)


def format_connector_label(node: Node, name: str) -> str:
    """Return the op with the user-defined output name of `node` if shorter, else with `name`.

    An Add called ``layers.0/add_7`` is ``Add hidden`` if its tensor is named ``hidden``, and
    ``Add layers.0/add_7`` if that is named ``412``.
    """
    if node.role == "input":
        return name
    names = node.outputs[0].names if node.outputs else ()
    user_names = [tensor_name for tensor_name in names if tensor_name[:1].isalpha()]
    if user_names and len(user_names[0]) < len(name):
        return f"{node.op} {user_names[0]}"
    if node.op in name or len(node.op) + len(name) >= MAX_ROW_CHARS:
        return name
    return f"{node.op} {name}"


def _truncate_rows(rows: list[Row], limit: int) -> list[Row]:
    if len(rows) <= limit + 1:  # "and 1 more" would take as much space as that row
        return rows
    return [*rows[:limit], make_row(f"and {len(rows) - limit} more", "name")]


def _wrap_note(note: str) -> list[Row]:
    """Wrap the start of `note`, about four rows of it."""
    import textwrap

    return [
        make_row(text, "note")
        for text in textwrap.wrap(escape_unprintable(note)[: 4 * MAX_ROW_CHARS], MAX_ROW_CHARS)
    ]
