"""Draw, check, diff and trace neural network graphs.

Names are imported on first use, so `import irdot` loads no other package.

PYTEST_DONT_REWRITE: pytest would otherwise warn whenever irdot was imported before it started.
"""

from importlib import import_module

__version__ = "0.1.0"

TYPE_CHECKING = False  # type checkers treat it as True; importing `typing` takes 5 ms
if TYPE_CHECKING:
    from irdot import testing
    from irdot.analysis.checks.checker import Check
    from irdot.analysis.checks.finding import Finding
    from irdot.analysis.patterns.matcher import Match
    from irdot.analysis.statistics.model_stats import Stats
    from irdot.api.check import check
    from irdot.api.compilation import trace_compilation
    from irdot.api.convert import to_dot, to_graphviz, to_networkx
    from irdot.api.diff import diff
    from irdot.api.extract import extract
    from irdot.api.log import log_stats
    from irdot.api.patterns import find, near_misses, rewrite, simplify
    from irdot.api.render import render
    from irdot.api.save import save
    from irdot.api.stats import stats
    from irdot.api.text import to_text
    from irdot.api.trace import Trace
    from irdot.api.trace_files import trace_files
    from irdot.api.values import values
    from irdot.api.verify import verify
    from irdot.compare.diff import Diff
    from irdot.draw.picture import Picture
    from irdot.errors import IrdotError, IrdotWarning, LoadError, OutputError, RunError, UsageError
    from irdot.formats.load import load
    from irdot.graph.model import Graph
    from irdot.graph.node import Body, Edge, Input, Node
    from irdot.graph.node_spec import New
    from irdot.graph.tensor import Tensor
    from irdot.trace.timeline import Step
    from irdot.trace.trace_diff import TraceDiff
    from irdot.verification.result import Verification

_EXPORTS_BY_MODULE = {
    "analysis.checks.finding": ["Finding"],
    "analysis.checks.checker": ["Check"],
    "analysis.patterns.matcher": ["Match"],
    "analysis.statistics.model_stats": ["Stats"],
    "api.check": ["check"],
    "api.compilation": ["trace_compilation"],
    "api.convert": ["to_dot", "to_graphviz", "to_networkx"],
    "api.diff": ["diff"],
    "api.trace_files": ["trace_files"],
    "api.extract": ["extract"],
    "api.log": ["log_stats"],
    "api.patterns": ["find", "near_misses", "rewrite", "simplify"],
    "api.render": ["render"],
    "api.save": ["save"],
    "api.stats": ["stats"],
    "api.text": ["to_text"],
    "api.trace": ["Trace"],
    "api.values": ["values"],
    "api.verify": ["verify"],
    "compare.diff": ["Diff"],
    "draw.picture": ["Picture"],
    "errors": ["IrdotError", "IrdotWarning", "LoadError", "OutputError", "RunError", "UsageError"],
    "formats.load": ["load"],
    "graph.node_spec": ["New"],
    "graph.model": ["Graph"],
    "graph.node": ["Body", "Edge", "Input", "Node"],
    "graph.tensor": ["Tensor"],
    "trace.trace_diff": ["TraceDiff"],
    "trace.timeline": ["Step"],
    "verification.result": ["Verification"],
}
__all__ = [
    "Body",
    "Check",
    "Diff",
    "Edge",
    "Finding",
    "Graph",
    "Input",
    "IrdotError",
    "IrdotWarning",
    "LoadError",
    "Match",
    "New",
    "Node",
    "OutputError",
    "Picture",
    "RunError",
    "Stats",
    "Step",
    "Tensor",
    "Trace",
    "TraceDiff",
    "UsageError",
    "Verification",
    "check",
    "diff",
    "extract",
    "find",
    "load",
    "log_stats",
    "near_misses",
    "render",
    "rewrite",
    "save",
    "simplify",
    "stats",
    "testing",
    "to_dot",
    "to_graphviz",
    "to_networkx",
    "to_text",
    "trace_compilation",
    "trace_files",
    "values",
    "verify",
]


def __getattr__(name: str) -> object:
    if name == "testing":
        return import_module(f"irdot.{name}")
    for module, names in _EXPORTS_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"irdot.{module}"), name)
    raise AttributeError(f"module 'irdot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
