"""Write errors, overwrite protection, signals, internal errors and inapplicable options."""

import os
import signal
import subprocess
import sys

import pytest

import irdot
from irdot.cli.main import main
from tests.builders import SAMPLES

CNN, INT8 = SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a shell, signals or limits")


def run_shell(script, *arguments):
    """Run `script` in a shell, where "$@" expands to irdot with `arguments`."""
    command = ["sh", "-c", script, "sh", sys.executable, "-B", "-m", "irdot", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@posix_only
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments",
    [["text", CNN], ["diff", CNN, INT8, "--all"], ["diff", CNN, INT8, "--json"], ["render", "-h"]],
)
def test_short_write_to_stdout_exits_with_status_2(arguments, unbuffered, tmp_path):
    result = run_shell(
        f'ulimit -f 1; PYTHONUNBUFFERED={unbuffered} "$@" >"{tmp_path}/out"', *arguments
    )
    assert (result.returncode, result.stderr) == (2, "irdot: standard output: File too large\n")


@posix_only
def test_command_handles_closed_standard_streams(tmp_path):
    result = run_shell('"$@" >&-', "stats", CNN)
    assert (result.returncode, result.stderr) == (
        2,
        "irdot: standard output: Bad file descriptor\n",
    )
    assert run_shell('"$@" <&- >&- 2>&-', "render", CNN, "-o", tmp_path / "g.png").returncode == 0
    assert "standard input: the file is empty" in run_shell('"$@" <&-', "stats", "-").stderr
    for redirection in ("2>&-", "2</dev/null"):
        result = run_shell(f'"$@" {redirection}', "stats", tmp_path / "none.xml")
        assert (result.returncode, result.stdout) == (2, "")


def test_internal_error_exits_with_status_2(monkeypatch, capsys):
    monkeypatch.setattr("irdot.cli.diff.diff", lambda *_, **__: {}["oops"])
    assert main(["diff", str(CNN), str(CNN)]) == 2
    assert "internal error, please report it: KeyError('oops')" in capsys.readouterr().err


SIGNAL_SCRIPT = """
import pathlib, signal, sys
from irdot.cli.main import main
pathlib.Path.replace = lambda *_: signal.raise_signal(signal.{name})  # after the temporary write
sys.exit(main())
"""


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize(
    "arguments",
    [
        ["render", CNN, "-o", "g.svg"],
        ["render", CNN, "--view"],
        ["extract", CNN, "stem", "-o", "."],
    ],
)
def test_signal_leaves_no_temporary_file(name, arguments, tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", SIGNAL_SCRIPT.format(name=name), *arguments],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        preexec_fn=lambda: signal.signal(getattr(signal, name), signal.SIG_DFL),
    )
    assert (result.returncode, result.stderr) == (-getattr(signal, name), b"")
    assert list(tmp_path.iterdir()) == []


MODEL_FILES = {
    "other.xml": CNN.read_bytes(),
    "other.bin": b"",
    "other.ONNX": b"\x08\x08",
    "other.onnx.data": bytes(64),
    "onnx__MatMul_12": b"\xcd\xcc\x8c\x3f" * 16,
    "other.onnx_data": b"version https://git-lfs.github.com/spec/v1\n",
    "other.xml.orig": CNN.read_bytes(),
    "reference.dot": b"// by NNCF\nstrict digraph  {\na -> b\n}",
}


@pytest.mark.parametrize("name", MODEL_FILES)
def test_output_never_overwrites_model_or_weights(cli, name, tmp_path):
    (tmp_path / name).write_bytes(MODEL_FILES[name])
    (tmp_path / "link.svg").symlink_to(name)
    assert "a model or its weights" in cli("text", CNN, "-o", tmp_path / name).err
    assert "a model or its weights" in cli("render", CNN, "-o", tmp_path / "link.svg").err
    assert (tmp_path / name).read_bytes() == MODEL_FILES[name]


@pytest.mark.parametrize("name", ["g.svg", "g.html", "g.png", "g.pdf", "g.dot", "g.irdot", "g.txt"])
def test_output_overwrites_previous_output(cli, name, tmp_path):
    command = "text" if name in ("g.irdot", "g.txt") else "render"
    cli(command, CNN, "-o", tmp_path / name)
    previous_content = (tmp_path / name).read_bytes()
    assert cli(command, INT8, "-o", tmp_path / name).status == 0
    assert (tmp_path / name).read_bytes() != previous_content


@pytest.mark.parametrize(
    "arguments",
    [
        ["diff", CNN, CNN, "--full"],
        ["diff", CNN, CNN, "--context", "0"],
        ["diff", CNN, CNN, "--no-fold"],
        ["find", CNN, "_", "--context", "2"],
        ["find", CNN, "_", "--all"],
        ["render", CNN, "--distance", "1"],
        ["extract", CNN, "--only", "stem", "--distance", "1", "-o", "."],
        ["trace", CNN, "--device", "GPU"],
    ],
)
def test_option_without_effect_is_rejected(cli, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments)
    assert (result.status, "does nothing without" in result.err) == (2, True)


def test_render_rejects_options_inapplicable_to_source(tmp_path):
    changes, trace = irdot.diff(CNN, INT8), irdot.trace_files([CNN, INT8])
    selections = [{name: "stem"} for name in ("around", "only", "first", "last", "highlight")]
    invalid_calls = [(source, selection) for source in (changes, trace) for selection in selections]
    invalid_calls += [
        (changes, {"distance": 3}),
        (changes, {"context": 2, "full": True}),
        (trace, {"context": 2}),
        (trace, {"full": True}),
        (CNN, {"full": True}),
        (CNN, {"context": 1}),
        (CNN, {"context": 1, "highlight": "ReLU", "only": "stem*"}),
        (CNN, {"fold": True, "output": tmp_path / "g.dot"}),
    ]
    for source, options in invalid_calls:
        with pytest.raises(irdot.UsageError):
            irdot.render(source, **options)
