"""Resource limits. Those on a source are far above the size of any real model."""

from irdot.errors import LoadError

MAX_FILE_BYTES = 2**31  # protobuf's own limit; a 12,000-layer IR takes 6 MB
MAX_NODES = 1_000_000  # about 2 GB of memory
MAX_PORTS = 100_000  # per node and direction
MAX_NESTING_DEPTH = 64  # bodies are traversed recursively; real models reach 3 or 4
MAX_INPUT_BYTES = 4 * 10**9  # per file of inputs, uncompressed
MAX_PARTITION_BYTES = 200 * 10**6  # of the tensors that `verify` requests in one run
LOOP_TIMEOUT_SECONDS = 60.0  # per run of a model with a loop, on synthetic inputs
MAX_COMPRESSION_RATIO = 1000  # of all data read from an archive; graph JSON reaches about 50
MAX_JSON_VALUES = 20_000_000  # about 1.5 GB once parsed; a PyTorch program has 100 per call


def check_node_count(count: int) -> None:
    """Raise LoadError if `count` exceeds `MAX_NODES`."""
    if count > MAX_NODES:
        raise LoadError(f"more than {MAX_NODES:,} nodes, which is irdot's limit")


def check_nesting_depth(depth: int) -> None:
    """Raise LoadError if the body nesting `depth` exceeds `MAX_NESTING_DEPTH`."""
    if depth > MAX_NESTING_DEPTH:
        raise LoadError(f"bodies nest more than {MAX_NESTING_DEPTH} deep, which is irdot's limit")
