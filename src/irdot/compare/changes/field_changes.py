"""The record of one differing property of two matched nodes."""

from collections.abc import Iterable
from typing import Any, Final, Literal, NamedTuple

from irdot import lazy_reporting
from irdot.graph import Node, Value

# The comments describe `FieldChange.old` and `new`. report/diff/field_changes.py formats each kind.
FieldKind = Literal[
    "op",  # the op name in the source format
    "version",  # the opset
    "attribute",  # a Value or ABSENT; `subject` is the attribute name
    "shape",  # a Shape for each output
    "dtype",  # a dtype or None for each output
    "tensor_names",  # the names of each output
    "declared",  # the Tensor that input `port` declares, or None
    "declaration",  # text or ABSENT, under the key `subject` in `Node.declarations`
    "rt_info",  # a Value or ABSENT; `subject` is its key, and `port` its output if on a tensor
    "weight_names",  # the keys of `Node.weights`
    "weight_dtype",  # the dtype of the weights `subject`
    "values",  # the values of the weights `subject`, as in ValueChange
    "bodies",  # the subgraph names
    "body_opsets",  # by domain, the opsets of subgraph `subject` that changed without the model's
    "body_ports",  # each BodyPort and BackEdge of subgraph `subject` that only this side has
    "position",  # the index among the model's inputs or outputs
    "caller_names",  # the public names of a model input or output; `subject` is its role
    "strays",  # each NamedInvalidEdge at the node
]
TENSOR_TYPE_KINDS: frozenset[FieldKind] = frozenset({"shape", "dtype"})
ABSENT: Final = ...  # None is a valid attribute value


class FieldChange(NamedTuple):
    """One differing property of two matched nodes.

    `name`, `before` and `after` are the text in the report. Code should dispatch on `kind`.

    >>> field = FieldChange("attribute", (1, 1), (2, 2), "strides")
    >>> field.name, field.before, field.after
    ('strides', '1,1', '2,2')
    """

    kind: FieldKind
    old: Any
    new: Any
    subject: str = ""  # the name of the attribute, weights or subgraph
    port: int | None = None
    max_difference: float | None = None  # the largest absolute difference between the weights
    shares_name: bool = False  # for an attribute: the node also has weights of this name

    @property
    def key(self) -> tuple[FieldKind, str, int | None]:
        """Identifies the property, independent of the node and the values."""
        return self.kind, self.subject, self.port

    @property
    def name(self) -> str:
        """The property's name in the report, which is unique among the node's fields."""
        return lazy_reporting.format_field_name(self)

    @property
    def before(self) -> str:
        """`old` as text, which is empty for an absent value."""
        return lazy_reporting.format_field_value(self, is_before=True)

    @property
    def after(self) -> str:
        """`new` as text, which is empty for an absent value."""
        return lazy_reporting.format_field_value(self, is_before=False)


def get_field_kinds(fields: Iterable[FieldChange]) -> set[FieldKind]:
    return {field.kind for field in fields}


class BodyNode(NamedTuple):
    """A port of a subgraph node, with the node's name and key in the new graph."""

    name: str
    key: int
    port: int


class BodyPort(NamedTuple):
    """An entry of a subgraph's port map. `node` is None if the new graph lacks the node."""

    side: Literal["input", "output"]
    outer: int | None
    node: BodyNode | None
    attrs: tuple[tuple[str, Value], ...]  # only non-default values


class BackEdge(NamedTuple):
    source: BodyNode | None
    target: BodyNode | None


class NamedInvalidEdge(NamedTuple):
    """An invalid edge, by the node names in the old graph. An unmatched endpoint is None."""

    source: str | None
    source_port: int | None
    target: str | None
    target_port: int | None


def is_wrapper_change(field: FieldChange, node: Node) -> bool:
    """Return whether `field` only reflects that `node` is wrapped and its match is not.

    A wrapped node has one of the `Dialect.wrapper_versions`.
    """
    if node.version not in node.dialect_spec.wrapper_versions:
        return False
    is_added = field.kind == "attribute" and ABSENT in (field.old, field.new)
    return field.kind == "version" or (
        is_added and field.subject in node.dialect_spec.attributes.wrapper_attrs
    )
