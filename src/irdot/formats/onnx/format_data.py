"""Reader state that the writer needs for a lossless round trip, beyond the fields of a Graph.

The format data of a node is its serialized proto without bodies and large weights. For a graph
input or output it is empty, because the graph's header holds the declaration.
"""

from collections.abc import Mapping
from typing import NamedTuple

from irdot.formats.onnx.proto_traversal import FunctionKey
from irdot.formats.onnx.weights import WeightResolver
from irdot.graph import Node


class OnnxModelData(NamedTuple):
    header: bytes  # the ModelProto without its graph
    weights: WeightResolver
    called: set[FunctionKey]  # the functions that are bodies in the Graph
    original_names: dict[str, str]  # deduplicated value name -> original name


class OriginalModel(NamedTuple):
    """A serialized model without large weights, and the nodes and opsets read from it."""

    message: bytes
    nodes: Mapping[int, Node]
    opsets: Mapping[str, int]


class OnnxGraphData(NamedTuple):
    """The format data of a graph or a body."""

    model: OnnxModelData
    header: bytes  # the GraphProto or FunctionProto without its nodes and initializers
    is_function: bool
    is_body: bool
    format: str = "onnx"  # the key in `FORMATS`
    original: OriginalModel | None = None  # set only for the top-level graph
    is_text: bool = False  # whether the file is in a text format
