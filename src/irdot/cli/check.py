"""`irdot check`."""

from argparse import ArgumentParser, Namespace

from irdot.analysis.checks.checker import Check
from irdot.api.check import check
from irdot.cli import options, terminal
from irdot.report.check import format_check_report, serialize_coverage, serialize_finding

EXAMPLES = """\
  irdot check model.xml
  irdot check models/*.onnx --strict
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", metavar="MODEL", nargs="+", help=options.MODEL_HELP)
    parser.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    parser.add_argument("--all", action="store_true", help="list every finding, without a limit")
    parser.add_argument(
        "--no-weights", action="store_true", help="do not scan weights for NaN and inf"
    )
    options.add_json(parser)
    options.add_input_shapes(parser)


def run(args: Namespace) -> int:
    results = [_check_model(path, args) for path in args.models]
    if args.json:
        terminal.print_json(_build_json(args.models, results))
    else:
        for path, result in zip(args.models, results):
            result.title = path
            terminal.print_report(format_check_report(result, args.all))
    failed = any(not result.ok or (args.strict and result.of("warning")) for result in results)
    return 1 if failed else 0


def _check_model(path: str, args: Namespace) -> Check:
    graph = options.load_model(path, args)
    with terminal.show_progress("scanning weights") as progress:
        return check(graph, weights=not args.no_weights, progress=progress)


def _build_json(paths: list[str], results: list[Check]) -> dict[str, object]:
    return {
        "findings": [
            serialize_finding(finding) | {"model": path}
            for path, result in zip(paths, results)
            for finding in result
        ],
        "models": [
            {"model": path} | serialize_coverage(result) for path, result in zip(paths, results)
        ],
    }
