"""Port maps between the inputs and outputs of a body and the ports of its parent node."""

import onnx

from irdot.graph import LOOP_CONDITION, LOOP_COUNTER, Body, Edge, Graph, PortMap

FUNCTION_BODY_NAME = "function"  # the body name of a function call


def build_body(
    name: str, graph: Graph, inputs: list[int], outputs: list[int], parent: onnx.NodeProto
) -> Body:
    """Build a body whose ports map by position, except for a Loop's counter and condition.

    `inputs` and `outputs` are node keys in `graph`, in the order of its proto.
    """
    input_map = [PortMap(port, key) for port, key in enumerate(inputs)]
    output_map = [PortMap(port, key) for port, key in enumerate(outputs)]
    loop_carried: list[tuple[int, int]] = []
    if parent.op_type == "Loop" and inputs and outputs:
        input_map[0] = PortMap(None, inputs[0], 0, LOOP_COUNTER)
        output_map = [PortMap(port, key) for port, key in enumerate(outputs[1:])]
        output_map.append(PortMap(None, outputs[0], 0, LOOP_CONDITION))
        loop_carried = list(zip(outputs, inputs[1:]))
    elif parent.op_type == "Scan":
        scan_input_count = sum(
            attr.i for attr in parent.attribute if attr.name == "num_scan_inputs"
        )
        loop_carried = list(zip(outputs, inputs[: max(0, len(inputs) - scan_input_count)]))
    present_inputs = {port for port, value in enumerate(parent.input) if value}
    present_outputs = {port for port, value in enumerate(parent.output) if value}
    return Body(
        name,
        graph,
        tuple(entry for entry in input_map if entry.outer is None or entry.outer in present_inputs),
        tuple(
            entry for entry in output_map if entry.outer is None or entry.outer in present_outputs
        ),
        tuple(Edge(source, 0, target, 0) for source, target in loop_carried),
    )
