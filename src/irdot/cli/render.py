"""`irdot render`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irdot.api.render import DEFAULT_DISTANCE, render
from irdot.cli import options, terminal
from irdot.draw.picture import Picture
from irdot.errors import UsageError

EXAMPLES = """\
  irdot render model.xml -o g.svg
  irdot render model.onnx -o g.html                       search, zoom and click
  irdot render model.xml --overview -o g.png              the modules, on one screen
  irdot render model.xml --around block1.add -o g.png
  irdot render model.xml --node-attrs op,shape --edge-attrs in,out > g.dot
  irdot render exec.xml --color-by execTimeMcs --view
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=options.MODEL_HELP)
    options.add_output(parser, "to this file instead of printing DOT")
    parser.add_argument(
        "--view", action="store_true", help="open the output (without -o, a temporary HTML file)"
    )
    parser.add_argument(
        "--node-attrs",
        metavar="NAMES",
        help="the fields of node labels: kind,op,name,id,shape,dtype,names,made_at, "
        "any attribute or rt_info key, or all",
    )
    parser.add_argument(
        "--edge-attrs",
        metavar="NAMES",
        help="the fields of edge labels: in,out,shape,dtype,names, or all; "
        "in and out are the input and output ports",
    )
    parser.add_argument(
        "--consts",
        choices=("inline", "show"),
        default="inline",
        help="draw constants inside their consumer (default), or as nodes",
    )
    parser.add_argument(
        "--shape-ops",
        choices=("inline", "show"),
        default="inline",
        help="draw shape arithmetic inside its consumer (default), or as nodes",
    )
    parser.add_argument(
        "--color-by", metavar="ATTR", help="color nodes by an attribute; numbers get a heatmap"
    )
    parser.add_argument(
        "--highlight",
        metavar="PATTERN",
        help="outline the matches of a pattern; same syntax as `irdot find`",
    )
    parser.add_argument(
        "--weights",
        action="store_true",
        help="read the weights, to show their statistics and histograms in HTML output",
    )
    options.add_fold(parser)
    options.add_overview(parser)
    parser.add_argument(
        "--around", metavar="NODE", help="only the nodes near this node, tensor or #ID"
    )
    options.add_selection(parser, DEFAULT_DISTANCE)
    options.add_simplify(parser)
    options.add_input_shapes(parser)


def run(args: Namespace) -> int:
    options.check_output_format(args)
    overview = options.get_overview_options(args)
    if args.fold and not (args.output or args.view):
        raise UsageError("DOT is never folded; --fold requires -o or --view")
    if args.weights and not (args.output or args.view):
        raise UsageError("--weights requires HTML output; use -o with .html, or --view")
    (graph,) = options.simplify_graphs([options.load_model(args.model, args)], args)
    picture = render(
        graph,
        args.output,
        node_attrs=args.node_attrs,
        edge_attrs=args.edge_attrs,
        consts=args.consts,
        shape_ops=args.shape_ops,
        color_by=args.color_by,
        fold=args.fold,
        around=args.around,
        distance=args.distance,
        only=args.only,
        first=args.first,
        last=args.last,
        highlight=args.highlight,
        weights=args.weights,
        **overview,
    )
    if args.view:
        _open_in_viewer(Path(args.output) if args.output else _save_temporary_html(picture))
    elif not args.output:
        terminal.print_document(picture.dot)
    return 0


def _save_temporary_html(picture: Picture) -> Path:
    """Save `picture` as HTML in a temporary directory that outlives the process on success."""
    import tempfile

    directory = Path(tempfile.mkdtemp(prefix="irdot-"))
    try:
        picture.save(directory / "graph.html")
    except BaseException:
        directory.rmdir()
        raise
    return directory / "graph.html"


def _open_in_viewer(path: Path) -> None:
    import graphviz

    try:
        graphviz.view(path, quiet=True)
    except OSError, RuntimeError:
        terminal.print_note(f"note: no viewer application was found; the output is {path}")
