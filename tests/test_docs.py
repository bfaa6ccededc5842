"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from napari_shapemodel.cli import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if fenced(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in fenced(page, "python"):
        exec(compile(example, str(page), "exec"), namespace)
    assert len(namespace) > 1


@each_page
def test_command_examples_use_real_commands_and_options(page):
    commands = get_command(app).commands
    lines = "".join(fenced(page, "(?:sh|bash|console|shell)")).replace("\\\n", " ")
    for line in re.findall(r"^shapemodel (\w.*)$", lines, re.M):
        name, *words = shlex.split(line, comments=True)
        known = {flag for option in commands[name].params for flag in option.opts + option.secondary_opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known | {"--help"}


@each_page
def test_links_resolve(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
