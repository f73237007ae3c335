"""`irdot trace`."""

import errno
import os
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from irdot.api.trace_files import trace_files
from irdot.cli import options, terminal
from irdot.errors import LoadError, UsageError
from irdot.graph.lookup import compile_glob
from irdot.graph.path_redaction import shorten_paths
from irdot.report.styled_text import Line
from irdot.report.trace import text as report
from irdot.report.trace.json_report import serialize_node_history, serialize_step
from irdot.trace.history import History
from irdot.trace.lineage import NodeEvent, NodeHistory
from irdot.trace.op_filter import sum_op_counts
from irdot.trace.timeline import Step

EXAMPLES = """\
  irdot trace --compile model.xml
  irdot trace --compile new.xml --against old.xml     which fusion stopped firing?
  irdot trace dumps/ -o trace.html                    after OV_ENABLE_SERIALIZE_TRACING=1
  irdot trace dumps/ --node '*layers.0.input_layernorm*'
  irdot trace dumps/ --pass RMSFusion -o rms.svg
  irdot trace a.onnx b.onnx c.onnx
  irdot trace a.onnx b.onnx c.onnx --verify --inputs batch.npz
"""
_GLOB_HINT = "a glob must match the whole name"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="DIR_OR_FILES", nargs="+", help="OpenVINO's dumps, or models in order"
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="compile the model with OpenVINO and trace its passes",
    )
    parser.add_argument("--device", help="the device to compile for (default CPU)")
    options.add_config(parser, "a compilation option")
    query_group = parser.add_mutually_exclusive_group()
    query_group.add_argument(
        "--node", metavar="GLOB", help="show the history of the nodes that match GLOB"
    )
    query_group.add_argument(
        "--op", metavar="TYPE", help="only the passes that changed the count of this op"
    )
    query_group.add_argument(
        "--pass",
        dest="passes",
        metavar="GLOB",
        help="list every change of the passes that match GLOB",
    )
    query_group.add_argument(
        "--against", metavar="OLD", help="only the passes whose changes differ from OLD"
    )
    parser.add_argument(
        "--verify", action="store_true", help="run each graph and flag passes that change outputs"
    )
    options.add_inputs(parser, "verify on these instead of synthetic inputs")
    options.add_tolerance(parser)
    options.add_ignore(parser)
    parser.add_argument("--all", action="store_true", help="do not truncate lists")
    options.add_json(parser)
    options.add_output(parser, "the passes (.html), or the one that --pass selects")
    options.add_input_shapes(parser)


class _QueryResult(NamedTuple):
    steps: list[Step]
    lines: list[Line]  # empty if the query has no match
    query_text: str = ""  # describes the query in the message for no match
    histories: list[tuple[NodeHistory, list[NodeEvent]]] | None = None


def run(args: Namespace) -> int:
    options.check_output_format(args)
    _check_options(args)
    if args.against is not None:
        return _run_trace_diff(args)
    trace = _build_trace(args.paths, args)
    query_result = _run_query(trace, args)
    if not query_result.lines:
        terminal.print_note(f"the trace has no {query_result.query_text}")
    elif args.output:
        from irdot.api.render import render

        render(trace.select_steps(query_result.steps), args.output)
    if args.json:
        result: dict[str, object] = {"steps": [serialize_step(step) for step in query_result.steps]}
        if trace.compilation:
            result["compilation"] = trace.compilation._asdict()
        if args.verify:
            result["verified"] = trace.verified
        if query_result.histories is not None:
            result["lives"] = [
                serialize_node_history(trace, history, events)
                for history, events in query_result.histories
            ]
        terminal.print_json(result)
    else:
        terminal.print_report(query_result.lines)
    if args.verify and not trace.verified:
        if query_result.steps is not trace.steps:  # a filtered report may omit the failing step
            terminal.print_note(
                "the outputs diverge, or some steps are unverified; see the timeline"
            )
        return 1
    return 0 if query_result.lines else 1


def _run_trace_diff(args: Namespace) -> int:
    from irdot.report.trace.trace_diff import format_trace_diff_report, serialize_trace_diff
    from irdot.trace.trace_diff import TraceDiff

    if args.output:
        raise UsageError("--against does not support -o; use --pass and -o on either trace")
    for path in (args.against, *args.paths):  # fail early: the first trace can take minutes
        if not os.path.exists(path):
            raise LoadError(f"{path}: {os.strerror(errno.ENOENT)}")
    old, new = (_build_multi_step_trace(paths, args) for paths in ([args.against], args.paths))
    changes = TraceDiff(old, new)
    if len(args.paths) == 1 and (not args.compile or len(set(changes.titles)) == 1):
        old_title, new_title = shorten_paths([args.against, args.paths[0]])
        changes.titles = (old_title, new_title)
    if args.json:
        terminal.print_json(serialize_trace_diff(changes))
    else:
        terminal.print_report(format_trace_diff_report(changes, args.all))
    return 0 if changes.same else 1


def _build_multi_step_trace(paths: list[str], args: Namespace) -> History:
    """Build a trace for --against. Reject a single model: traces without passes are all equal."""
    trace = _build_trace(paths, args)
    if len(trace.steps) < 2 and not args.compile:
        raise UsageError(f"{paths[0]} is one model, not a trace; add --compile, or use irdot diff")
    return trace


def _check_options(args: Namespace) -> None:
    if args.compile and len(args.paths) > 1:
        raise UsageError("--compile takes one model")
    compile_options = {"--device": args.device, "--config": args.config or None}
    options.require_option("--compile", is_set=args.compile, required_by=compile_options)
    verify_options = {"--inputs": args.inputs, "--tolerance": args.tolerance}
    options.require_option("--verify", is_set=args.verify, required_by=verify_options)


def _build_trace(paths: list[str], args: Namespace) -> History:
    trace_options = {
        "ignore": args.ignore,
        "input_shapes": dict(args.input_shapes),
        "verify": args.inputs or args.verify,
        "tolerance": args.tolerance,
    }
    with terminal.show_progress("tracing") as progress:
        if args.compile:
            from irdot.api.compilation import trace_compilation

            device, config = args.device or "CPU", dict(args.config)
            trace = trace_compilation(
                paths[0], device, config=config, progress=progress, **trace_options
            )
        else:
            trace = trace_files(paths, progress=progress, **trace_options)
    if trace.verifier and not any(track.has_run for track in trace.verifier.tracks.values()):
        reason = trace.verifier.tracks[trace.graphs[0]].skip_reasons[0]
        raise UsageError(f"nothing can be verified: {reason}")
    return trace


def _run_query(trace: History, args: Namespace) -> _QueryResult:
    if args.node is not None:
        return _query_nodes(trace, args.node, args.all)
    if args.op is not None:
        steps = [step for step in trace.steps if sum_op_counts(args.op, step.ops)]
        lines = list(report.format_op_history(trace, args.op))
        return _QueryResult(steps, lines, f"op '{args.op}'")
    if args.passes is not None:
        return _query_passes(trace, args.passes, args.all)
    return _QueryResult(trace.steps, report.format_timeline(trace, args.all))


def _query_nodes(trace: History, glob: str, show_all: bool) -> _QueryResult:
    histories = [
        match
        for timeline in trace.timelines.values()
        for match in timeline.lineage.iter_matching(glob)
    ]
    step_indices = sorted({event.step for _, events in histories for event in events})
    steps = [trace.steps[index] for index in step_indices]
    lines = list(report.format_node_histories(trace, histories, show_all))
    return _QueryResult(steps, lines, f"node '{glob}'; {_GLOB_HINT}", histories)


def _query_passes(trace: History, glob: str, show_all: bool) -> _QueryResult:
    is_match = compile_glob(glob)
    steps = [step for step in trace.steps if is_match(step.name) or is_match(step.short_name)]
    steps_with_events = [step for step in steps if step.has_events]
    shown_steps = steps_with_events if steps_with_events and not show_all else steps
    lines = list(report.format_passes(shown_steps))
    return _QueryResult(steps, lines, f"pass '{glob}'; {_GLOB_HINT}")
