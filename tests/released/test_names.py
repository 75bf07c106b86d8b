"""Every name that the docs show still works: today's, and those of gpulink 0.1.0.

names.json lists that version's public calls with their parameters, the attributes that its docs mention (by
the objects of make_pickles.py that have them), its commands with their options, and its indexes.
"""

import inspect
import json
import re
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import pytest

import gpulink as gl
from gpulink.cli.main import main
from tests.released.make_pickles import MAKERS
from tests.test_docs import PAGES

RELEASED = json.loads(Path(__file__).with_name("names.json").read_text())
IN_THE_DOCS = {name for page in PAGES for name in re.findall(r"\bgl\.([\w.]*\w)", page.read_text())}


@pytest.mark.parametrize("name", sorted(IN_THE_DOCS))
def test_a_name_in_the_docs_exists(name):
    assert resolve_name(f"gpulink:{name}") is not None


@pytest.mark.parametrize(("name", "parameters"), RELEASED["parameters"].items())
def test_a_released_call_keeps_its_parameters(name, parameters):
    call = resolve_name(f"gpulink:{name}")
    if parameters:
        assert set(parameters) <= set(inspect.signature(call).parameters)


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
@pytest.mark.parametrize(("name", "attributes"), RELEASED["attributes"].items())
def test_a_released_object_keeps_its_attributes(name, attributes):
    value = MAKERS[name]()
    assert [attribute for attribute in attributes if not hasattr(value, attribute)] == []


@pytest.mark.parametrize(("command", "options"), RELEASED["options"].items())
def test_a_released_command_keeps_its_options(command, options, capsys):
    with suppress(SystemExit):
        main([command, "--help"])
    assert set(options) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_the_released_indexes_keep_their_names():
    assert list(gl.score("karate", [(0, 9)], RELEASED["indexes"]))[2:] == RELEASED["indexes"]
