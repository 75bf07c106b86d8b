"""Runs the examples in the docstrings, the README and docs/, and checks the pages against the code.

Each page runs in an empty folder and a process of its own. Every `python` block runs, in one namespace per
page. Of a `sh` block, the commands that call gpulink run, with the `printf`, `echo`, `cat` and `mkdir` that
make their files. A block after a line `<!-- not run: reason -->` is left out.
"""

import doctest
import importlib
import re
import subprocess
import sys

import pytest

import gpulink
from docs import make_indexes
from gpulink.cli.verbs import VERBS
from tests.support.as_installed import PROJECT, ROOT, installed_environment

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "gpulink").rglob("*.py"))
    if re.search(r"^ *>>> ", path.read_text(), re.M)
]

BLOCK = re.compile(r"(?P<skip>^<!-- not run: .+ -->\n+)?^```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$", re.M)
COMMAND = re.compile(r"^.*<<-? *['\"]?(\w+)['\"]?.*\n(?s:.*?)^\1$|^(?:.*\\\n)*.+", re.M)
RUNNABLE = re.compile(r"(?:\.venv/bin/)?gpulink |(?:printf|echo|cat|mkdir) |.*\| *gpulink ")


def page_as_script(text):
    """Return a program that runs the page's examples in order, and reports errors at the page's lines."""
    steps = ["import subprocess", "names = {'__name__': 'page'}"]
    for block in BLOCK.finditer(text):
        if block["skip"]:
            continue
        if block["language"] == "python":
            code = "\n" * text.count("\n", 0, block.start("code")) + block["code"]
            steps.append(f"exec(compile({code!r}, 'the page', 'exec'), names)")
        elif block["language"] in ("sh", "bash", "shell"):
            commands = [found[0] for found in COMMAND.finditer(block["code"]) if RUNNABLE.match(found[0])]
            for command in commands:
                command = command.removeprefix(".venv/bin/")
                steps.append(f"subprocess.run(['bash', '-o', 'pipefail', '-c', {command!r}], check=True)")
    return "\n".join(steps)


def run_page(text, folder):
    (folder / "empty").mkdir()
    return subprocess.run(
        [sys.executable, "-c", page_as_script(text)],
        cwd=folder / "empty",
        env=installed_environment(folder / "site"),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_docstring_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module), verbose=False)
    assert attempted > 0 and failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    done = run_page(page.read_text(), tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("```python\nx = 1\n```\n\n```python\nassert x == 1\n```\n", True),
        ("```python\n1 / 0\n```\n", False),
        ("<!-- not run: broken -->\n```python\n1 / 0\n```\n", True),
        ("```sh\nfalse\ncat > f <<EOF\ngpulink nothing\nEOF\ncat f\ngpulink \\\n  --version\n```\n", True),
        ("```sh\ngpulink nothing | cat\n```\n", False),
    ],
)
def test_a_broken_example_is_caught(text, passes, tmp_path):
    assert (run_page(text, tmp_path).returncode == 0) == passes


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_has_a_target(page):
    prose = BLOCK.sub("", page.read_text())
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_nothing_installs_gpulink_by_name_since_that_is_another_package_on_pypi():
    files = [*PAGES, ROOT / "pyproject.toml", *(ROOT / "docker").iterdir(), *(ROOT / "gpulink").rglob("*.py")]
    by_name = re.compile(
        r"""pip install(?: -\S+)* ["']?gpulink(?![\w/-]|(?:\[[\w,-]+\])? @)|"gpulink\[[\w,-]+\]","""
    )
    assert [file.name for file in files if by_name.search(file.read_text())] == []


def test_the_page_of_indexes_is_current():
    """Every row must match its entry. A new index may wait for the next release to get a row."""
    text = make_indexes.PAGE.read_text()
    names = [name.replace("\\", "") for name in re.findall(r"^\| (.+?) \|", text, re.M)]
    assert text == make_indexes.page(names), "run: python -m docs.make_indexes"


def test_every_command_is_listed():
    text = (ROOT / "docs" / "cli.md").read_text()
    assert [verb for verb in VERBS if f"`{verb}`" not in text] == []


def test_the_version_is_the_same_everywhere():
    assert gpulink.__version__ == PROJECT["version"]
    assert f"\nversion: {PROJECT['version']}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {PROJECT['version']}" in (ROOT / "CHANGELOG.md").read_text()
