import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import irdot
from irdot.cli import terminal
from irdot.cli.parser import COMMANDS
from tests.builders import SAMPLES, build_decoder, build_hostile_graph

CNN = SAMPLES / "cnn.xml"
IRDOT_COMMAND = [sys.executable, "-m", "irdot"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, terminals or limits")


def run_irdot(*arguments, **options):
    return subprocess.run([*IRDOT_COMMAND, *arguments], capture_output=True, **options)


BAD_FILES = {
    "missing.xml": (None, "No such file"),
    "empty.xml": (b"", "the file is empty"),
    "short.xml": (CNN.read_bytes()[:3000], "line 124, column"),
    "page.xml": (b"<html></html>", "the root element is <html>"),
    "bare.xml": (b"<net/>", "no <layers>"),
    "typeless.xml": (
        b'<net>\n<layers>\n<layer id="0"/></layers></net>',
        "line 3: a <layer> has no type",
    ),
    "sjis.xml": (b'<?xml version="1.0" encoding="Shift_JIS"?><net/>', "save the file as UTF-8"),
    "model.bin": (b"\0\0\0\0", "give the model's graph"),
    "pointer.xml": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "git lfs pull"),
    "model.pt": (b"PK\3\4", "damaged or truncated"),
    "model.h5": (b"\x89HDF", "irdot reads OpenVINO IR"),
    "junk.onnx": (b"\xff\xff\xff", "not valid ONNX"),
    "flat.dot": (b"graph { a -- b }", "undirected"),
}


@pytest.mark.parametrize("name", BAD_FILES)
@pytest.mark.parametrize(
    "command",
    [
        ["render"],
        ["stats"],
        ["check"],
        ["text"],
        ["diff", CNN],
        ["find", "_"],
        ["extract", "x"],
        ["trace"],
    ],
)
def test_invalid_file_produces_one_error_with_name_and_cause(cli, tmp_path, name, command):
    content, cause = BAD_FILES[name]
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = cli(command[0], tmp_path / name, *command[1:])
    (message,) = result.err.splitlines()
    assert (result.status, result.out) == (2, "")
    assert name in message
    assert cause in message


def test_unknown_node_error_suggests_alternatives(cli):
    assert "did you mean 'block1.conv1'" in cli("render", CNN, "--around", "blok1.conv1").err
    assert "try '*conv1*'" in cli("render", CNN, "--only", "conv1").err


def test_unwritable_output_is_reported(cli, tmp_path):
    assert "no directory" in cli("render", CNN, "-o", tmp_path / "none/g.svg").err
    assert "unsupported output suffix" in cli("render", CNN, "-o", tmp_path / "g.jpg").err
    (tmp_path / "d.svg").mkdir()
    assert cli("render", CNN, "-o", tmp_path / "d.svg").status == 2


def test_output_never_overwrites_input(cli, tmp_path):
    source = tmp_path / "g.dot"
    source.write_text("digraph { a -> b }")
    (tmp_path / "link.svg").symlink_to(source)
    for command in (
        ["render", source],
        ["diff", source, CNN],
        ["diff", CNN, source],
        ["find", source, "_"],
        ["text", source],
        ["trace", source, CNN],
    ):
        for output in (source, tmp_path / "link.svg"):
            assert "this is the input" in cli(*command, "-o", output).err
    assert source.read_text() == "digraph { a -> b }"


@posix_only
def test_write_error_preserves_previous_output(tmp_path):
    import resource

    (tmp_path / "g.svg").write_text("earlier")
    result = run_irdot(
        "render",
        CNN,
        "-o",
        tmp_path / "g.svg",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (result.returncode, b"cannot write" in result.stderr) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("g.svg", "earlier")]


def test_keyboard_interrupt_preserves_previous_output(cli, tmp_path, monkeypatch):
    def write_and_interrupt(path, data):
        with path.open("wb") as file:
            file.write(data[:10])
        raise KeyboardInterrupt

    (tmp_path / "g.svg").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", write_and_interrupt)
    assert cli("render", CNN, "-o", tmp_path / "g.svg") == (130, "", "")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("g.svg", "earlier")]


@posix_only
def test_sigint_exits_with_status_130_without_traceback():
    with subprocess.Popen(
        [*IRDOT_COMMAND, "render", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdin.write(b"<net>" + b" " * 1_000_000)  # returns once irdot is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


@posix_only
@pytest.mark.parametrize("command", ["render", "text"])
def test_broken_pipe_prints_no_error(tmp_path, command):
    (tmp_path / "g.irdot").write_text(irdot.to_text(build_decoder(200)))
    with subprocess.Popen(
        [*IRDOT_COMMAND, command, tmp_path / "g.irdot"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@posix_only
def test_oversized_file_is_rejected_without_reading(tmp_path):
    import resource

    with (tmp_path / "huge.xml").open("wb") as file:
        file.truncate(3 << 30)
    result = run_irdot(
        "stats",
        tmp_path / "huge.xml",
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29)),
    )
    assert (result.returncode, b"limit" in result.stderr) == (2, True)


@posix_only
def test_node_count_limit_is_enforced_in_bounded_memory(tmp_path):
    import resource

    layers = "".join(f'<layer id="{index}" type="Relu"/>' for index in range(1_000_001))
    (tmp_path / "many.xml").write_text(f'<net version="11"><layers>{layers}</layers></net>')
    result = run_irdot(
        "stats",
        tmp_path / "many.xml",
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 28, 1 << 28)),
    )
    assert b"more than 1,000,000 nodes" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_render_reads_model_from_stdin(cli, encoding):
    piped = run_irdot("render", "-", input=CNN.read_text().encode(encoding))
    assert piped.stdout.decode() == cli("render", CNN).out


def test_directory_resolves_to_its_only_model(cli, tmp_path):
    for name in ("openvino_model.xml", "openvino_tokenizer.xml", "config.json"):
        shutil.copy(CNN, tmp_path / name)
    assert cli("stats", tmp_path).out.startswith("openvino_model ")
    shutil.copy(CNN, tmp_path / "decoder.xml")
    assert "specify one of decoder.xml, openvino_model.xml" in cli("stats", tmp_path).err


@pytest.fixture
def hostile_snapshot(tmp_path):
    (tmp_path / "g.irdot").write_text(irdot.to_text(build_hostile_graph()), encoding="utf-8")
    return tmp_path / "g.irdot"


def test_output_works_in_ascii_locale(hostile_snapshot):
    ascii_only = os.environ | {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "ascii",
    }
    assert rb"\u5c64" in run_irdot("find", hostile_snapshot, "_", env=ascii_only, check=True).stdout
    assert (
        run_irdot("render", hostile_snapshot, env=ascii_only).stdout
        == run_irdot("render", hostile_snapshot).stdout
    )


def run_in_terminal(*arguments, **variables):
    import pty

    master_fd, slave_fd = pty.openpty()
    environment = (
        {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | variables
    )
    output = b""
    with (
        subprocess.Popen([*IRDOT_COMMAND, *arguments], stdout=slave_fd, env=environment),
        open(master_fd, "rb", 0) as master_file,
    ):
        os.close(slave_fd)
        try:
            while chunk := master_file.read(65536):
                output += chunk
        except OSError:
            pass  # Linux reports the end of a pty's output as EIO
    return output


@posix_only
def test_color_requires_terminal_and_names_are_escaped(hostile_snapshot):
    coloured = run_in_terminal("find", hostile_snapshot, "_")
    assert b"\x1b[1m" in coloured
    assert b"[bold]x[/bold]" in coloured
    assert rb"bell\x07\x1b[31m" in coloured
    assert b"\x1b" not in run_in_terminal("find", hostile_snapshot, "_", NO_COLOR="1")
    assert b"\x1b" not in run_irdot("find", hostile_snapshot, "_").stdout


def test_view_option_opens_rendered_file(cli, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr(
        "graphviz.view", lambda path, quiet: opened.append(path.read_text("utf-8")[:4])
    )
    assert cli("render", CNN, "--view", "-o", tmp_path / "g.svg") == (0, "", "")
    assert opened == ["<svg"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(cli, command):
    assert f"irdot {command}" in cli(command, "--help").out.partition("examples:")[2]


def test_version_and_completion_print_to_stdout(cli):
    assert cli("--version").out == f"irdot {irdot.__version__}\n"
    assert "--node-attrs" in cli("completion", "bash").out


def test_progress_bar_appears_only_on_terminal(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_PROGRESS_DELAY_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda result=is_terminal: result)
        with terminal.show_progress("tracing") as report:
            report(1, 4)
            report(2, 4)
        assert ("50%" in capsys.readouterr().err) == is_terminal
