"""`irdot verify`."""

from argparse import ArgumentParser, Namespace

from irdot.cli import options, terminal

EXAMPLES = """\
  irdot verify model.onnx model.xml
  irdot verify model.onnx model_int8.xml --inputs batch.npz -o errors.html
  irdot verify model.xml --config INFERENCE_PRECISION_HINT=bf16     against itself
  irdot verify model.onnx --inputs bad.npz                          where NaN comes from
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "reference",
        metavar="A",
        help="the reference: an IR .xml, .onnx or .pt2 file, or a directory with one",
    )
    parser.add_argument(
        "candidate", metavar="B", nargs="?", help="the candidate to compare with it"
    )
    options.add_inputs(parser, "run on these instead of synthetic inputs")
    options.add_input_shapes(parser)
    options.add_tolerance(parser)
    parser.add_argument("--device", help="the candidate's device (default CPU)")
    options.add_config(parser, "an option of the candidate's runtime")
    parser.add_argument("--all", action="store_true", help="list every output and layer")
    options.add_json_or_markdown(parser)
    options.add_output(parser, "the errors on the candidate")
    parser.add_argument(
        "--full",
        action="store_true",
        default=None,
        help="draw the whole graph, not only the worst layers",
    )
    options.add_fold(parser)
    options.add_overview(parser)


def run(args: Namespace) -> int:
    from irdot.api.verify import DEFAULT_TOLERANCE, verify
    from irdot.report import verify as report

    options.check_output_format(args)
    overview = options.get_overview_options(args)
    drawing_options = {"--full": args.full, "--fold": args.fold}
    options.require_option("-o", is_set=args.output, required_by=drawing_options)
    with terminal.show_progress("running the models") as progress:
        result = verify(
            args.reference,
            args.candidate,
            args.inputs,
            tolerance=DEFAULT_TOLERANCE if args.tolerance is None else args.tolerance,
            input_shapes=dict(args.input_shapes),
            device=args.device,
            config=dict(args.config),
            progress=progress,
        )
    if args.output:
        from irdot.api.render import render

        render(result, args.output, full=bool(args.full), fold=args.fold, **overview)
    if args.json:
        terminal.print_json(report.serialize_verification(result))
    elif args.markdown:
        terminal.print_document(report.format_verification_markdown(result, args.all) + "\n")
    else:
        terminal.print_report(report.format_verification_report(result, args.all))
    return 0 if result.agree else 1
