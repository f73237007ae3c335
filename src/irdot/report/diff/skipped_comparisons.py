"""Skipped comparisons as text."""

from irdot.compare.skipped_comparisons import SkippedComparison
from irdot.graph.path_redaction import redact_paths
from irdot.support.text_formatting import format_count, format_list, truncate_middle

_MAX_NAME_CHARS = 60


def format_skipped_comparison(skipped: SkippedComparison) -> str:
    """Return text such as ``weights not compared: cnn.bin is missing``."""
    names = format_list(skipped.names, 3)
    match skipped.kind:
        case "one_sided":
            return f"{skipped.aspect} not compared: {skipped.source} has none"
        case "execution_graph":
            return "attributes, weights and metadata not compared: an execution graph has none"
        case "operand_order":
            return "operand order not compared: only one graph has port numbers"
        case "objects":
            return f"{names} not compared: the values are opaque objects"
        case "private":
            return f"{names} not compared: private attributes require rt_info"
        case "weights_unknown":
            causes = ", ".join(map(str, skipped.causes))
            reason = causes or "their dtypes differ, and one is not numeric"
            if skipped.unknown_count == skipped.total_count:
                return f"weights not compared: {reason}"
            constants = format_count(skipped.unknown_count, "constant")
            return f"{constants} of {skipped.total_count:,} not compared: {reason}"
        case "layers_unknown":
            layers = [truncate_middle(n, _MAX_NAME_CHARS) for n in dict.fromkeys(skipped.names)]
            return f"weights of {format_list(layers, 1)} not compared: irdot cannot decode them"
        case "weights_unreadable":
            return f"weights not compared: {redact_paths(skipped.message)}"
