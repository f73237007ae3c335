"""Unknown protobuf groups, with onnx's own parser as the oracle."""

import numpy as np
import onnx
import pytest
from google.protobuf.message import DecodeError

import irdot
from irdot.formats.onnx.wire_format import MAX_INLINE_BYTES, encode_field_header
from tests.builders import parse_onnx_model

WEIGHTS = np.arange(64 * 64, dtype="f4").reshape(64, 64)
START, END, OTHER_START, OTHER_END = b"\xa3\x06", b"\xa4\x06", b"\xab\x06", b"\xac\x06"
VALID = {
    "empty": START + END,
    "each wire type": START + b"\x08\x01\x11" + bytes(8) + b"\x1d" + bytes(4) + b"\x22\x00" + END,
    "nested": START + OTHER_START + START + END + OTHER_END + END,
    "deep": START * 90 + END * 90,
    "end tag in a payload": START + encode_field_header(1, 2) + END + END,
    "number of raw_data inside": START
    + encode_field_header(9, 2 * MAX_INLINE_BYTES)
    + bytes(8192)
    + END,
    "number of graph inside": START
    + encode_field_header(7, 2 * MAX_INLINE_BYTES)
    + b"\xff" * 8192
    + END,
    "number of graph": b"\x3b\x08\x01\x3c",
    "number of raw_data": b"\x4b\x08\x01\x4c",
}
INVALID = {
    "unterminated": START + b"\x08\x01",
    "mismatched": START + OTHER_END,
    "interleaved": START + OTHER_START + END + OTHER_END,
    "no start tag": END,
    "field 0": START + b"\x00\x01" + END,
    "too deep": START * 100_000 + END * 100_000,
}
each_message = pytest.mark.parametrize("message", ["model", "graph", "node", "tensor"])


def serialize_with_group(message, group):
    """Return the bytes of a model with `group` inserted among the fields of `message`."""

    def encode_field(number, name, content):
        content = (group if name == message else b"") + content
        return encode_field_header(number, len(content)) + content

    model = parse_onnx_model(
        "(float[1,64] x) => (float[1,64] y) { [mm] y = MatMul(x, w) }", w=WEIGHTS
    )
    graph = model.graph
    content = encode_field(1, "node", graph.node.pop().SerializeToString())
    content += encode_field(5, "tensor", graph.initializer.pop().SerializeToString())
    content = encode_field(7, "graph", content + graph.SerializeToString())
    model.ClearField("graph")
    return model.SerializeToString() + (group if message == "model" else b"") + content


@each_message
@pytest.mark.parametrize("name", VALID)
def test_group_is_skipped_by_load_and_kept_by_save(name, message, tmp_path):
    source, output = tmp_path / "source.onnx", tmp_path / "output.onnx"
    source.write_bytes(serialize_with_group(message, VALID[name]))
    np.testing.assert_array_equal(irdot.values(source, "w"), WEIGHTS)
    irdot.save(irdot.load(source), output)
    assert VALID[name] in output.read_bytes()
    assert onnx.load(output).SerializeToString() == onnx.load(source).SerializeToString()


@each_message
@pytest.mark.parametrize("name", INVALID)
def test_malformed_group_is_rejected(name, message, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(serialize_with_group(message, INVALID[name]))
    with pytest.raises(DecodeError):
        onnx.load(path)
    with pytest.raises(irdot.LoadError):
        irdot.load(path)


@each_message
def test_bytes_with_a_group_are_recognized(message):
    data = serialize_with_group(message, VALID["nested"])
    np.testing.assert_array_equal(irdot.values(data, "w"), WEIGHTS)
