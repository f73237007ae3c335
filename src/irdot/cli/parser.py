"""The table of subcommands and the argument parser."""

import argparse
from collections.abc import Container
from functools import partial
from importlib import import_module

from irdot import __version__

# Each key names a module in this package with EXAMPLES, add_arguments(parser) and run(args).
COMMANDS = {
    "render": "draw a model as SVG, HTML, PNG, PDF or DOT",
    "stats": "count nodes, ops, weights and dynamic shapes",
    "check": "find shape and structural errors",
    "diff": "explain what changed between two models",
    "verify": "run two models and locate the layer where their outputs diverge",
    "trace": "report the changes made by each pass",
    "find": "find the matches of a pattern of ops",
    "extract": "extract a runnable subgraph from a model",
    "text": "print one stable line per node, for grep and git diff",
    "completion": "print a completion script for your shell",
}
_EXAMPLES = """\
  irdot render model.xml -o g.svg
  irdot diff before.xml after.xml
  irdot check model.onnx
  irdot render --help

exit status: 0 success, same or found; 1 different, errors found or no match; 2 failure
"""


def build_parser(loaded_commands: Container[str]) -> argparse.ArgumentParser:
    """Build the parser. Only `loaded_commands` get their options, since each costs an import."""
    formatter = argparse.RawDescriptionHelpFormatter
    # argparse creates a formatter per option, and a formatter without a width imports shutil.
    fixed_width_formatter = partial(formatter, width=80)
    parser = argparse.ArgumentParser(
        prog="irdot",
        description="Draw, check, diff and trace neural network graphs.",
        epilog=f"examples:\n{_EXAMPLES}",
        formatter_class=fixed_width_formatter,
    )
    parser.add_argument("--version", action="version", version=f"irdot {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, formatter_class=fixed_width_formatter
        )
        if name in loaded_commands:
            module = import_module(f"irdot.cli.{name}")
            module.add_arguments(command)
            command.epilog = f"examples:\n{module.EXAMPLES}"
            command.set_defaults(run=module.run)
        command.formatter_class = formatter
    parser.formatter_class = formatter
    return parser
