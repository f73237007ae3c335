import pytest

from irdot.formats.stack_traces import parse_source_location

USER_FRAME = 'File "/home/ann/net.py", line 7, in forward\n    x = self.fc(x)\n'
TORCH_FRAME = (
    'File "/env/torch/nn/modules/linear.py", line 134, in forward\n    return F.linear(x)\n'
)


@pytest.mark.parametrize(
    ("stack_trace", "expected"),
    [
        (USER_FRAME + TORCH_FRAME, "net.py:7"),
        (TORCH_FRAME, "linear.py:134"),
        ('File "C:\\Users\\ann\\my net.py", line 3, in forward', "my net.py:3"),
        ("/env/torch/nn/linear.py(9): forward\n/home/ann/net.py(4): forward\n", "net.py:4"),
        ("no frame", None),
    ],
)
def test_source_location_is_innermost_frame_outside_torch(stack_trace, expected):
    assert parse_source_location(stack_trace) == expected
