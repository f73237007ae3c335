"""The result records of `verify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from irdot import lazy_reporting
from irdot.compare.rewrites.aggregation import Rewrite
from irdot.graph import Dims, Graph


class OutputResult(NamedTuple):
    """The comparison of one output over all samples. `name` is its name in the candidate."""

    name: str
    error: float | None  # |reference - candidate| / |reference|; None if not finite
    agrees: bool
    size: int = 0  # the element count
    mismatch_count: int | None = None  # for outputs that are compared exactly
    nan: int = 0  # elements that are NaN in the candidate and not in the reference
    infinite: int = 0  # elements that are inf in the candidate and differ from the reference
    reference_nonfinite_count: int = 0  # elements of the reference that are NaN or inf
    shapes: tuple[Dims, Dims] | None = None  # if they differ
    top_1: tuple[int, int] | None = None  # the rows whose argmax differs, and all rows
    is_missing: bool = False  # only the reference has this output
    is_empty_or_zero: bool = False  # in both models, so agreement is weak evidence


class Clipping(NamedTuple):
    op: str  # of the quantizer
    fraction: float  # of its input elements that lie outside its range


class LayerResult(NamedTuple):
    """The ops of the candidate between one matched tensor and the matched tensors upstream.

    `own_error` is the error of these ops when their inputs have the reference's values. `error` is
    the cumulative error in a normal run of the candidate. Either is None if it is not finite.
    """

    name: str  # of the most significant op
    nodes: tuple[str, ...]  # the names of all ops, in topological order
    own_error: float | None
    error: float | None
    op: str = ""
    module_path: str = ""  # or else a user-defined node name
    keys: tuple[int, ...] = ()  # of `nodes`
    depth: int = 0  # the index of the layer in execution order
    stands_out: bool = False  # its own error is an outlier, see `rank_layers`
    rewrites: tuple[Rewrite, ...] = ()  # those of the diff that touch these ops
    clipping: Clipping | None = None
    shapes: tuple[Dims, Dims] | None = None  # of its output in both models, if the sizes differ
    span: tuple[str, str] | None = None  # its first and last op with weights, if it has several
    made_at: str | None = None  # the source location of the op `name`, or of its match


class NonFiniteSource(NamedTuple):
    """The first node of a model that produces NaN, or the first that produces inf."""

    model: int  # its index in `Verification.titles`
    name: str
    op: str
    kind: Literal["NaN", "inf"]
    values: int  # the number of its output elements of that kind
    size: int  # the number of all its output elements


# report/verify.py formats each kind.
NoteKind = Literal[
    "synthetic_inputs",  # the inputs are synthetic; `names` has the name, dtype and shape of each
    "random",  # the ops `names` are random, and have the same seeds in both models
    "unrepeatable",  # they are random, and the two runtimes have different generators
    "extra_outputs",  # only the candidate has the outputs `names`
    "unused_values",  # the arrays `names` of a sample belong to no input
    "some_samples",  # the layers were measured on the samples `names` only
    "probing_failed",  # inner tensors could not be exposed; `names` has the runtime's message
    "injection_failed",  # some own errors could not be measured; `names` has the runtime's message
]


class Note(NamedTuple):
    kind: NoteKind
    names: tuple[str, ...] = ()


@dataclass(repr=False)
class Verification:
    """Whether two models compute the same outputs. `str()` is the report; `irdot.render` draws it.

    Attributes:
        agree: Whether all outputs agree within `tolerance`; of one model, whether all are finite.
        outputs: Each with its `name` and `error`.
        layers: Each with its `name`, `nodes`, `own_error` and `error`; the worst own error first.
        suspects: The rewrites that are rarely intended, and touch no layer that stands out.
        odd: The nodes where NaN and inf first appear.
        model: The candidate, or the only model.
        titles: The name of each model in the report.
        runtimes: The runtime, device and precision of each model.
        samples: The number of samples.
        paired: The number of the candidate's tensors that were matched to the reference's.
        tensors: The number of the candidate's tensors that were probed.
        notes: Remarks on the inputs and on what could not be measured.
        sources: The paths of the candidate and of its worst sample, if they are files.
        worst_sample: The index of the sample with the largest output error.
        input_shapes: Shapes that reproduce the synthetic inputs, by the candidate's input names.
        takes_samples: Whether the samples fit the candidate's input names and order.
    """

    agree: bool
    tolerance: float
    model: Graph
    titles: tuple[str, ...]
    outputs: list[OutputResult]
    layers: list[LayerResult] = field(default_factory=list)
    suspects: list[Rewrite] = field(default_factory=list)
    odd: list[NonFiniteSource] = field(default_factory=list)
    runtimes: tuple[str, ...] = ()
    samples: int = 1
    paired: int = 0
    tensors: int = 0
    notes: list[Note] = field(default_factory=list)
    sources: Sequence[str] = ()
    input_shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    worst_sample: int = 0
    takes_samples: bool = True

    def __repr__(self) -> str:
        return lazy_reporting.format_verification(self)
