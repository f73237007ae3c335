"""The formats that irdot supports. A format's modules are imported when it is first used."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Protocol

from irdot.dialects.registry import GENERIC_DIALECT
from irdot.formats.diagnostic import Diagnostic
from irdot.formats.format_traits import get_ir_dialect
from irdot.formats.serialized_model import SerializedModel
from irdot.graph import Graph, MissingInfo
from irdot.support.lazy_import import LazyReference

if TYPE_CHECKING:
    import irdot.formats.dot.reader
    import irdot.formats.networkx.reader
    import irdot.formats.onnx.input_shape_override
    import irdot.formats.onnx.ir_model
    import irdot.formats.onnx.reader
    import irdot.formats.onnx.validation
    import irdot.formats.onnx.writer
    import irdot.formats.openvino.model_reader
    import irdot.formats.openvino.reader
    import irdot.formats.openvino.shape_inference
    import irdot.formats.openvino.writer
    import irdot.formats.pytorch.archive
    import irdot.formats.pytorch.fx_reader
    import irdot.formats.pytorch.shape_inference
    import irdot.formats.snapshot
else:
    irdot = LazyReference("irdot")


class Converter(Protocol):
    def __call__(self, source: Any, /, *, copy_weights: bool) -> Graph:
        """Return the graph of `source`. Unless `copy_weights`, the two may share weights."""


class FormatSpec(NamedTuple):
    """The properties and entry points of a format. None marks an unsupported operation."""

    title: str = ""  # for messages
    is_model: bool = False  # its files are models, which no report may overwrite
    suffixes: tuple[str, ...] = ()  # the first is the default, and the only one that is written
    signature: bytes = b""  # a regex for the start of a file; used if the suffix is unknown
    # Takes the open file, and its path if weights may be read from there later.
    read: Callable[[BinaryIO, Path | None], Graph] | None = None
    # For in-memory objects, by the module and the name of their class.
    converters: Mapping[tuple[str, str], Converter] = {}
    missing_info: frozenset[MissingInfo] = frozenset()
    # Takes `Graph.version`. Used for version 1 snapshots, which store no dialect.
    get_dialect: Callable[[int | None], str] = lambda version: GENERIC_DIALECT
    # Takes the graph, the output path, and whether to link to the weight file instead of copying.
    serialize: Callable[[Graph, Path, bool], SerializedModel] | None = None
    missing_weights_warning: str = ""  # what `serialize` does if the weights are missing
    # Runs the format's own checker. The flag says that the graph has no dangling edge or cycle.
    validate: Callable[[Graph, bool], list[Diagnostic]] | None = None
    # Returns the same nodes, by name, with the shapes that follow from those of the inputs.
    # Raises UsageError if the input shapes are inconsistent.
    infer_shapes: Callable[[Graph], Graph] | None = None
    # Whether a runtime reads the same model from `graph.files[0]` as irdot did.
    has_runtime_file: Callable[[Graph], bool] = lambda graph: True


# Caffe, TensorFlow and configuration files have these suffixes too.
AMBIGUOUS_SUFFIXES = (".json", ".textproto", ".txtpb", ".pbtxt", ".prototxt")

# By `Graph.format`. Signatures are tried in this order, so ONNX's permissive one is last.
FORMATS: dict[str, FormatSpec] = {
    "networkx": FormatSpec(
        converters={("networkx", "Graph"): irdot.formats.networkx.reader.convert},
        missing_info=frozenset(["tensors"]),
    ),
    "openvino": FormatSpec(
        converters={
            ("openvino", "Model"): irdot.formats.openvino.model_reader.convert_openvino_model
        },
        missing_info=frozenset(["result names", "marks"]),
        get_dialect=lambda version: "openvino",
    ),
    "ir": FormatSpec(
        title="IR",
        is_model=True,
        suffixes=(".xml",),
        signature=rb"\s*<(?!\s*\w+\s*:\s|\s*ir_version)",
        read=irdot.formats.openvino.reader.read_ir,
        missing_info=frozenset(["rank", "float digits"]),
        get_dialect=get_ir_dialect,
        serialize=irdot.formats.openvino.writer.serialize_ir,
        missing_weights_warning="only the XML is written",
        infer_shapes=irdot.formats.openvino.shape_inference.infer_graph_shapes,
        has_runtime_file=lambda graph: (
            graph.files == (graph.files[0].with_suffix(".xml"), graph.files[0].with_suffix(".bin"))
        ),
    ),
    "pytorch": FormatSpec(
        is_model=True,
        suffixes=(".pt2",),
        signature=rb"PK\x03\x04",
        read=irdot.formats.pytorch.archive.read_archive,
        converters={
            ("torch.fx", "Graph"): irdot.formats.pytorch.fx_reader.convert_fx_graph,
            ("torch.fx", "GraphModule"): irdot.formats.pytorch.fx_reader.convert_fx_graph,
            ("torch.export", "ExportedProgram"): irdot.formats.pytorch.fx_reader.convert_fx_graph,
        },
        missing_info=frozenset(["tensors"]),
        infer_shapes=irdot.formats.pytorch.shape_inference.infer_graph_shapes,
    ),
    "snapshot": FormatSpec(
        suffixes=(".irdot",),
        signature=rb"\s*irdot snapshot",
        read=irdot.formats.snapshot.read_snapshot,
    ),
    "dot": FormatSpec(
        suffixes=(".dot", ".gv"),
        signature=rb"(?i)\s*(strict\s|(di)?graph\b|//|/\*)",
        read=irdot.formats.dot.reader.read_dot,
        missing_info=frozenset(["tensors"]),
        get_dialect=lambda version: "nncf",
    ),
    "onnx": FormatSpec(
        title="ONNX",
        is_model=True,
        suffixes=(".onnx", ".onnxtxt", ".onnxtext", ".onnxjson", *AMBIGUOUS_SUFFIXES),
        # Protobuf, or after any comments: ``<ir_version: 8``, JSON, ``ir_version: 8``, ``node {``
        # or ``g (...) =>``.
        signature=rb"\x08|\s*(#[^\n]*\n\s*)*(<|\{|\w+\s*[:{]\s|[^\s(]+\s*\([^{]*=>)",
        read=irdot.formats.onnx.reader.read_model,
        converters={
            ("onnx", "ModelProto"): irdot.formats.onnx.reader.convert_model,
            ("onnx_ir", "Model"): irdot.formats.onnx.ir_model.convert_ir_model,
            ("onnx_ir.passes", "PassResult"): irdot.formats.onnx.ir_model.convert_ir_model,
            ("torch.onnx", "ONNXProgram"): irdot.formats.onnx.ir_model.convert_ir_model,
        },
        get_dialect=lambda version: "onnx",
        serialize=irdot.formats.onnx.writer.serialize_graph,
        missing_weights_warning="the graph is written without that external data",
        validate=irdot.formats.onnx.validation.validate_graph,
        infer_shapes=irdot.formats.onnx.input_shape_override.infer_graph_shapes,
        has_runtime_file=lambda graph: (
            graph.files[0].suffix == ".onnx" and not graph.format_data.is_text
        ),
    ),
}


def get_source_format(graph: Graph) -> FormatSpec:
    """Return the format of the model that `graph` was read from, or an empty spec if none."""
    return FormatSpec() if graph.format_data is None else FORMATS[graph.format_data.format]
