"""Running one model on the given inputs, or on the first synthetic ones that it accepts."""

from collections.abc import Callable, Mapping, Sequence

from irdot.errors import RunError
from irdot.graph import Graph
from irdot.support import limits
from irdot.verification.inputs.input_binding import Feeds, iter_input_sets
from irdot.verification.inputs.input_loading import Inputs
from irdot.verification.result import Note


def get_timeout_seconds(model: Graph, inputs: Inputs) -> float | None:
    """Return the timeout of one run, if any: on synthetic inputs, a loop may never terminate."""
    has_loop = any(node.bodies and not node.spec.is_conditional for node in model.iter_all_nodes())
    return limits.LOOP_TIMEOUT_SECONDS if inputs is None and has_loop else None


def run_with_input_retry[R](
    model: Graph, inputs: Inputs, shapes: Mapping[str, Sequence[int]], run: Callable[[Feeds], R]
) -> tuple[R, list[Note]]:
    """Return the result of `run` and notes on its inputs. If all fail, raise the first error."""
    errors = []
    for input_set in iter_input_sets([model], inputs, shapes, dict):
        try:
            return run(input_set.feeds[0]), input_set.notes
        except RunError as error:
            errors.append(error)
    if inputs is not None:
        raise errors[0]
    raise RunError(errors[0].message, "The inputs were synthetic; give --inputs or --input-shape.")
