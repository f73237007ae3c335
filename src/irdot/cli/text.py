"""`irdot text`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irdot.api.text import to_text
from irdot.cli import options, terminal
from irdot.errors import UsageError
from irdot.formats.overwrite_guard import check_not_model
from irdot.support.atomic_write import write_file

EXAMPLES = """\
  irdot text model.xml | grep FakeQuantize
  irdot text model.xml -o reference.irdot     a snapshot that every command can read
  git config diff.irdot.textconv "irdot text --git"
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=options.MODEL_HELP)
    purpose = parser.add_mutually_exclusive_group()
    purpose.add_argument("-o", "--output", metavar="OUT", help="write to this file")
    purpose.add_argument(
        "--git",
        action="store_true",
        help="as git's textconv: read only this file, and succeed even if it is not a model",
    )
    parser.add_argument(
        "--exact", action="store_true", help="keep rt_info and the counters in generated names"
    )
    parser.add_argument("--no-weights", action="store_true", help="omit values and digests")
    options.add_input_shapes(parser)


def run(args: Namespace) -> int:
    if args.git:
        if args.input_shapes:
            raise UsageError(
                "--git prints the file unmodified, so it does not accept --input-shape"
            )
        from irdot.api.git_textconv import format_revision

        text = format_revision(Path(args.model), exact=args.exact, weights=not args.no_weights)
        terminal.print_document(text)
        return 0
    graph = options.load_model(args.model, args)
    text = to_text(graph, exact=args.exact, weights=not args.no_weights)
    if args.output:
        check_not_model(Path(args.output), graph.files)
        write_file(Path(args.output), text)
    else:
        terminal.print_document(text)
    return 0
