"""Options shared by several subcommands, with their parsing and validation."""

from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    _ActionsContainer,
)
from typing import Any

from irdot.cli.terminal import print_note
from irdot.errors import UsageError
from irdot.formats.load import load
from irdot.graph import Graph, parse_shape

MODEL_HELP = (
    "an IR .xml, .onnx, .onnxtxt, .pt2, .dot or .irdot file, a directory with one model, "
    "or - for stdin"
)


def add_json(parser: _ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_input_shapes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input-shape",
        dest="input_shapes",
        metavar="NAME=DIMS",
        type=_parse_input_shape,
        action="append",
        default=[],
        help="fix the dynamic dims of an input, e.g. tokens=1,128; may be repeated",
    )


def _parse_input_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, dims = text.rpartition("=")
    shape = parse_shape(dims)
    if not name or shape is None or not all(isinstance(dim, int) for dim in shape):
        raise ArgumentTypeError(f"{text!r} is not NAME=DIMS, such as tokens=1,128 or tokens=?,128")
    return name, tuple(map(int, shape))


def add_inputs(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--inputs",
        metavar="FILE",
        nargs="+",
        action="extend",
        help=f"{purpose}: .npz or .npy files, one sample per file",
    )


def add_config(parser: ArgumentParser, description: str) -> None:
    parser.add_argument(
        "--config",
        metavar="KEY=VALUE",
        type=_parse_config_entry,
        action="append",
        default=[],
        help=f"{description}; may be repeated",
    )


def _parse_config_entry(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def add_tolerance(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tolerance",
        metavar="ERROR",
        type=_parse_fraction,
        help="the maximum relative error of matching outputs, e.g. 0.01 or 1%% (default 1e-4)",
    )


def _parse_fraction(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a fraction such as 0.01 or 1%") from None


def load_model(path: str, args: Namespace) -> Graph:
    """Load the model at `path`, with the shapes from --input-shape."""
    return load(path, input_shapes=dict(args.input_shapes))


def add_output(parser: ArgumentParser, subject: str) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help=f"draw {subject}; the suffix selects .svg, .html, .png, .pdf or .dot",
    )


def add_simplify(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--hide",
        metavar="OPS",
        default=(),
        help="bypass and remove these ops, e.g. Convert,FakeQuantize",
    )
    parser.add_argument(
        "--collapse",
        metavar="NAME=PATTERN",
        action="append",
        default=[],
        help="treat each match of PATTERN as one node of op NAME; may be repeated",
    )


def simplify_graphs(graphs: list[Graph], args: Namespace) -> list[Graph]:
    """Apply --collapse and --hide to `graphs`, and report each --hide op that no graph has."""
    if not args.hide and not args.collapse:
        return graphs
    from irdot.analysis.patterns.simplification import find_absent_ops
    from irdot.api.patterns import simplify

    graphs = [simplify(graph, collapse=args.collapse) for graph in graphs]
    for op in find_absent_ops(graphs, args.hide):
        print_note(f"note: there is no {op} to hide; `irdot stats` lists the ops")
    return [simplify(graph, hide=args.hide) for graph in graphs]


def check_output_format(args: Namespace) -> None:
    """Reject an unsupported --output format before any model is loaded."""
    if args.output:
        from irdot.draw.picture import get_output_format

        get_output_format(args.output)


def require_option(name: str, *, is_set: object, required_by: dict[str, object]) -> None:
    """Raise UsageError if the option `name` is not set, but an option that requires it is.

    `required_by` maps the flags of those options to their values, which are None if not set.
    """
    for flag, value in required_by.items():
        if value is not None and not is_set:
            raise UsageError(f"{flag} does nothing without {name}")


def add_json_or_markdown(parser: ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    add_json(formats)
    formats.add_argument(
        "--markdown", action="store_true", help="print the report for a pull request"
    )


def add_context(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--context",
        metavar="N",
        type=int,
        help="also draw the neighbors within N edges (default 1)",
    )


def add_fold(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fold",
        action=BooleanOptionalAction,
        help="draw repeated blocks once (default: above 500 drawn nodes)",
    )


def add_overview(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overview",
        action="store_true",
        default=None,
        help="draw modules as boxes, on about one screen",
    )
    parser.add_argument(
        "--open",
        metavar="GLOB",
        action="append",
        help="in the overview, also expand these modules, e.g. 'layers.*.mlp'; may be repeated",
    )


def get_overview_options(args: Namespace) -> dict[str, Any]:
    """Validate --overview and --open, and return them as keyword arguments of `render`."""
    require_option("--overview", is_set=args.overview, required_by={"--open": args.open})
    has_output = args.output or getattr(args, "view", False)  # only `render` has --view
    require_option("-o", is_set=has_output, required_by={"--overview": args.overview})
    return {"overview": bool(args.overview), "open": args.open or ()}


def add_ignore(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ignore",
        metavar="WHAT",
        action="extend",
        type=lambda text: text.split(","),
        default=[],
        help="any of names,shapes,types,attrs,weights,metadata, or a single attribute",
    )


def add_selection(parser: ArgumentParser, default_distance: int) -> None:
    parser.add_argument(
        "--distance",
        metavar="N",
        type=int,
        help=f"the maximum number of edges from the node (default {default_distance})",
    )
    parser.add_argument(
        "--only", metavar="GLOB", help="the nodes whose whole name matches, e.g. '*layers.0.*'"
    )
    for flag, name, verb in (("--from", "first", "start"), ("--to", "last", "end")):
        parser.add_argument(
            flag,
            dest=name,
            metavar="NODE",
            action="append",
            default=[],
            help=f"the nodes on paths that {verb} here; may be repeated",
        )
