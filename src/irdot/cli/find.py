"""`irdot find`."""

from argparse import ArgumentParser, Namespace

from irdot.analysis.patterns.matcher import compile_pattern
from irdot.api.patterns import find, near_misses
from irdot.cli import options, terminal
from irdot.report.find import (
    format_matches,
    format_near_misses,
    serialize_match,
    serialize_near_miss,
)

EXAMPLES = """\
  irdot find model.xml 'MatMul(_, Multiply(Convert(Const), _))'
  irdot find model.xml 'Convolution[strides=2,2]' -o matches.svg
  irdot find model.xml 'Multiply($x, Sigmoid($x))' --near     why did a fusion not fire?

patterns:
  Op(a, b)       leading operands in order     Op{a, b}     in any order
  _              any node                      Add|Subtract either op
  $x, $x:Op      one node, required twice      Op[name=*attn*, shape=1,*,?, dtype=f16, axis!=1]
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("pattern", metavar="PATTERN")
    parser.add_argument(
        "--near", action="store_true", help="also list near misses and their failed conditions"
    )
    parser.add_argument("--all", action="store_true", default=None, help="list every near miss")
    options.add_json(parser)
    options.add_output(parser, "the matches")
    options.add_context(parser)
    options.add_input_shapes(parser)


def run(args: Namespace) -> int:
    options.check_output_format(args)
    options.require_option("-o", is_set=args.output, required_by={"--context": args.context})
    options.require_option("--near", is_set=args.near, required_by={"--all": args.all})
    compile_pattern(args.pattern)  # report a syntax error before loading a large model
    graph = options.load_model(args.model, args)
    matches = find(graph, args.pattern)
    misses = near_misses(graph, args.pattern) if args.near else []
    if args.output and matches:
        from irdot.api.render import DEFAULT_CONTEXT, render

        context = DEFAULT_CONTEXT if args.context is None else args.context
        render(graph, args.output, highlight=matches, context=context)
    elif args.output:
        terminal.print_note(f"nothing matches, so {args.output} was not written")
    if args.json:
        result = {"matches": [serialize_match(match) for match in matches]}
        if args.near:
            result["near"] = [serialize_near_miss(miss) for miss in misses]
        terminal.print_json(result)
    else:
        lines = format_matches(matches)
        if args.near:
            lines += format_near_misses(misses, bool(args.all))
        terminal.print_report(lines)
    return 0 if matches else 1
