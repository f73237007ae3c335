"""`irdot completion`."""

from argparse import ArgumentParser, Namespace

from irdot.cli import terminal
from irdot.cli.parser import COMMANDS, build_parser

EXAMPLES = """\
  eval "$(irdot completion bash)"
  irdot completion zsh > ~/.zfunc/_irdot
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(args: Namespace) -> int:
    import shtab

    parser = build_parser(COMMANDS)
    commands = next(a.choices for a in parser._actions if isinstance(a.choices, dict))
    for command in commands.values():
        for action in command._actions:
            is_path_argument = not action.option_strings or "-o" in action.option_strings
            if is_path_argument and action.choices is None:
                action.complete = shtab.FILE
    terminal.print_document(shtab.complete(parser, args.shell) + "\n")
    return 0
