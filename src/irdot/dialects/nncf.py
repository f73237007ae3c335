"""NNCF reference graphs and debug dumps, which contain ops of any framework."""

from irdot.dialects import model_optimizer

# No op is standard: these graphs omit operands and attributes, and write unknown rank as a scalar.
DIALECT = model_optimizer.DIALECT._replace(
    specialize_spec=lambda spec, version: spec.as_nonstandard()
)
