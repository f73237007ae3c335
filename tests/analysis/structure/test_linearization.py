from irdot.analysis.structure.linearization import DepthFirstScheduler


def linearize_names(producers, first=""):
    names = list(producers)
    keys = {names.index(name): list(map(names.index, producers[name].split())) for name in names}
    order = DepthFirstScheduler(keys).compute_order(list(map(names.index, first.split())))
    return " ".join(names[key] for key in order)


def test_cache_reads_and_writes_are_scheduled_with_their_layer():
    producers = {"read0": "", "read1": "", "x": "", "layer0": "x read0", "layer1": "read1 layer0"}
    producers |= {"y": "layer1", "write0": "layer0", "write1": "layer1"}
    assert linearize_names(producers) == "x read0 layer0 write0 read1 layer1 write1 y"


def test_shared_inputs_can_be_scheduled_first():
    producers = {"mask": "", "a0": "", "b0": "a0 mask", "a1": "b0", "b1": "a1 mask"}
    assert linearize_names(producers) == "a0 mask b0 a1 b1"
    assert linearize_names(producers, first="mask") == "mask a0 b0 a1 b1"
