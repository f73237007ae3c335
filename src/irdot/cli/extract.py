"""`irdot extract`."""

from argparse import ArgumentParser, Namespace

from irdot.api.extract import DEFAULT_DISTANCE, extract
from irdot.cli import options, terminal
from irdot.support.text_formatting import format_bytes, format_count

EXAMPLES = """\
  irdot extract model.xml block1.conv2 --distance 3
  irdot extract model.onnx --only '*/layer.0/*' -o layer0.onnx
  irdot extract model.xml --from stem --to block1.add -o subgraphs/
  irdot extract model.onnx conv5 --distance 0 --inputs batch.npz
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an IR .xml or an .onnx file")
    parser.add_argument(
        "node",
        metavar="NODE",
        nargs="?",
        help="the name of a node or tensor, #ID, or a label or glob that matches one node",
    )
    options.add_selection(parser, DEFAULT_DISTANCE)
    parser.add_argument(
        "-o",
        "--output-path",
        "--output",
        metavar="PATH",
        help="a file or a directory (default: STEM_NODE_DISTANCE next to the model)",
    )
    parser.add_argument(
        "--inputs",
        metavar="FILE",
        nargs="*",
        help="also save the subgraph's inputs and outputs when the model runs on this .npz or "
        ".npy file, or on synthetic inputs if FILE is omitted",
    )
    parser.add_argument(
        "--link-weights", action="store_true", help="link the model's .bin instead of copying it"
    )
    parser.add_argument("--force", action="store_true", help="replace an existing output")
    options.add_input_shapes(parser)


def run(args: Namespace) -> int:
    has_node = args.node is not None
    options.require_option("NODE", is_set=has_node, required_by={"--distance": args.distance})
    result = extract(
        args.model,
        args.node,
        DEFAULT_DISTANCE if args.distance is None else args.distance,
        args.output_path,
        only=args.only,
        first=args.first,
        last=args.last,
        inputs=True if args.inputs == [] else args.inputs,
        input_shapes=dict(args.input_shapes),
        link_weights=args.link_weights,
        force=args.force,
    )
    terminal.print_report([str(result.path)])
    summary = [
        format_count(result.nodes, "node"),
        format_count(result.inputs, "input"),
        format_count(result.outputs, "output"),
    ]
    if result.weights:
        size = format_bytes(result.weights.stat().st_size)
        summary.append(f"{size} of weights in {result.weights.name}")
    if result.values:
        description = "input and output values" if args.inputs else "values for synthetic inputs"
        summary.append(f"{description} in {result.values.name}")
    terminal.print_note(", ".join(summary))
    return 0
