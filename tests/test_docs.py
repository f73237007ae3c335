"""The manual's examples run and produce the documented output."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

import irdot
from tests.builders import PRETRAINED, ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
IMAGE_COMMANDS = {
    "render.svg": "render samples/cnn_int8.xml --from stem.relu/fq --to block1.add",
    "diff.svg": "diff samples/transformer.xml samples/transformer_fused.xml",
}


def find_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def has_required_packages(code):
    """Check the imports of `code` that the `test` extra omits because they take gigabytes."""
    imported = re.findall(r"^(?:import|from) (torch|onnxscript|nncf)\b", code, re.MULTILINE)
    return all(map(find_spec, imported))


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_commands(block, cli):
    for command, expected in re.findall(r"(?m)^\$ irdot (.*)\n((?:[^$\n].*\n|\n)*)", block):
        result = cli(*shlex.split(command))
        assert result.status in (0, 1), result.err
        checker = doctest.OutputChecker()
        assert checker.check_output(expected, result.out, doctest.ELLIPSIS), result.out


@parametrize_pages
def test_examples_run_and_match_documented_output(page, working_directory, cli):
    for block in find_code_blocks(page, "console"):
        run_commands(block, cli)
    code = "\n".join(filter(has_required_packages, find_code_blocks(page, "python")))
    if "def test_" in code:
        (working_directory / "test_page.py").write_text(code)
        for options in (["--irdot-update"], []):
            assert subprocess.run([sys.executable, "-m", "pytest", *options]).returncode == 0
    else:
        exec(code, {})


@pytest.mark.skipif(PRETRAINED is None, reason="IRDOT_PRETRAINED is not set")
def test_readme_matches_output_for_pretrained_model(working_directory, cli):
    graph = irdot.load(PRETRAINED / "smollm_int4_r80.xml")
    scales = graph.node("self.model.layers.17.mlp.down_proj._openvino_orig_weight/scale")
    reversed_scales = irdot.New.const(irdot.values(graph, scales)[::-1])
    irdot.save(graph.replace_node(scales, reversed_scales), "smollm_int4.xml")
    irdot.save(PRETRAINED / "smollm", "smollm.xml")
    shutil.copy(PRETRAINED / "smollm.npz", "text.npz")
    for block in find_code_blocks(ROOT / "README.md", "text"):
        run_commands(block, cli)
    assert (working_directory / "overview.svg").read_bytes() == (
        ROOT / "docs/images/overview.svg"
    ).read_bytes()


@parametrize_pages
def test_link_targets_and_anchors_exist(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        headings = re.findall("^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub("[?`]", "", h).lower().replace(" ", "-") for h in headings
        ]


@pytest.mark.parametrize("name", IMAGE_COMMANDS)
def test_documentation_images_are_up_to_date(name, working_directory, cli):
    cli(*IMAGE_COMMANDS[name].split(), "-o", name)
    assert (working_directory / name).read_text("utf-8") == (ROOT / "docs/images" / name).read_text(
        "utf-8"
    )


def test_documented_git_configuration_diffs_models(working_directory):
    def run_git(command):
        return subprocess.check_output(["git", *shlex.split(command)], text=True)

    page = ROOT / "docs/compare.md"
    (working_directory / "models").mkdir()
    (working_directory / ".gitattributes").write_text(find_code_blocks(page, "text")[0])
    run_git("init -q")
    for line in find_code_blocks(page, "sh")[0].splitlines():
        run_git(line.removeprefix("git ").replace("'irdot ", f'\'"{sys.executable}" -m irdot '))
    for suffix in (".xml", ".bin"):
        shutil.copy(SAMPLES / f"cnn{suffix}", working_directory / f"models/m{suffix}")
    run_git("add models")
    model = working_directory / "models/m.xml"
    model.write_text(model.read_text().replace('type="SoftMax"', 'type="LogSoftmax"'))
    assert re.findall(r"^[-+]\w+ = \w+", run_git("diff"), re.MULTILINE) == [
        "-softmax = SoftMax",
        "+softmax = LogSoftmax",
    ]
    assert "SoftMax => LogSoftmax" in run_git("difftool -y -t irdot -- *.xml")


def test_python_reference_lists_every_public_name():
    text = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in irdot.__all__ if f"`{name}" not in text] == []


def test_ci_runs_readme_install_and_test_commands():
    install_command, test_command = find_code_blocks(ROOT / "README.md", "sh")
    script = (ROOT / ".ci/run").read_text()
    assert install_command in script
    assert test_command in script
