"""`irdot stats`."""

from argparse import ArgumentParser, Namespace

from irdot.api.stats import stats
from irdot.cli import options, terminal
from irdot.graph.path_redaction import shorten_paths
from irdot.report.stats.text import format_stats_report, serialize_stats

EXAMPLES = """\
  irdot stats model.xml
  irdot stats float.xml int8.xml     side by side, with differences
  irdot stats int4.xml --layers      the weight storage of each layer
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", metavar="MODEL", nargs="+", help=options.MODEL_HELP)
    parser.add_argument(
        "--layers", action="store_true", help="group layers by how their weights are stored"
    )
    options.add_json(parser)
    options.add_input_shapes(parser)


def run(args: Namespace) -> int:
    models = [stats(options.load_model(path, args)) for path in args.models]
    if len({model.name for model in models}) < len(models):
        names = shorten_paths(args.models)
        models = [model._replace(name=name) for model, name in zip(models, names)]
    if args.json:
        terminal.print_json({"models": [serialize_stats(model) for model in models]})
    elif args.layers:
        from irdot.report.stats.layer_table import format_layer_tables

        terminal.print_report(format_layer_tables(models))
    else:
        terminal.print_report(format_stats_report(models))
    return 0
