"""`irdot diff`."""

from argparse import ArgumentParser, Namespace

from irdot.api.diff import diff
from irdot.cli import options, terminal
from irdot.graph.path_redaction import shorten_paths
from irdot.report.diff.json_report import serialize_diff
from irdot.report.diff.markdown import format_diff_markdown
from irdot.report.diff.text import format_diff_report

EXAMPLES = """\
  irdot diff before.xml after.xml
  irdot diff before.xml after.xml -o diff.svg
  irdot diff a.onnx b.onnx --ignore names,weights --markdown
  irdot diff float.xml int8.xml --hide FakeQuantize     what changed besides quantization
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help=options.MODEL_HELP)
    parser.add_argument("after", metavar="AFTER")
    options.add_ignore(parser)
    parser.add_argument(
        "--match",
        choices=("auto", "names"),
        default="auto",
        help="match nodes by name and then by structure (default), or only by name",
    )
    parser.add_argument("--rt-info", action="store_true", help="compare rt_info too")
    options.add_simplify(parser)
    parser.add_argument("--all", action="store_true", help="list every node and edge")
    options.add_json_or_markdown(parser)
    options.add_output(parser, "one instance of each rewrite")
    parser.add_argument(
        "--full", action="store_true", default=None, help="draw the whole graph instead"
    )
    options.add_context(parser)
    options.add_fold(parser)
    options.add_overview(parser)
    options.add_input_shapes(parser)


def run(args: Namespace) -> int:
    options.check_output_format(args)
    overview = options.get_overview_options(args)
    drawing_options = {"--full": args.full, "--context": args.context, "--fold": args.fold}
    options.require_option("-o", is_set=args.output, required_by=drawing_options)
    before, after = options.simplify_graphs(
        [options.load_model(args.before, args), options.load_model(args.after, args)], args
    )
    with terminal.show_progress("comparing weights") as progress:
        result = diff(
            before,
            after,
            ignore=args.ignore,
            match=args.match,
            rt_info=args.rt_info,
            progress=progress,
        )
    if before.title == after.title:
        result = result.titled(*shorten_paths([args.before, args.after]))
    if args.output:
        from irdot.api.render import render

        render(
            result,
            args.output,
            full=bool(args.full),
            context=args.context,
            fold=args.fold,
            **overview,
        )
    if args.json:
        terminal.print_json(serialize_diff(result))
    elif args.markdown:
        terminal.print_document(format_diff_markdown(result, args.all) + "\n")
    else:
        terminal.print_report(format_diff_report(result, args.all))
    return 0 if result.same else 1
