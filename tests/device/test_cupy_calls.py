"""Each use of `device.xp` in the source exists in CuPy, whether or not a test reaches it."""

import ast
import re
from operator import attrgetter

import pytest

from tests.support.as_installed import ROOT
from tests.support.emulator import arrays

cupy = pytest.importorskip("cupy")

ON_DEVICE = re.compile(r"(?:^|\.)_?xp\.([\w.]+)$")


def problems_in(source):
    for node in ast.walk(ast.parse(source)):
        used = node.func if isinstance(node, ast.Call) else node
        if isinstance(used, ast.Attribute) and "xp." in (text := ast.unparse(used)):
            if not (found := ON_DEVICE.search(text)):
                continue
            try:
                function = attrgetter(found[1])(cupy)
                if used is not node and not any(isinstance(one, ast.Starred) for one in node.args):
                    keywords = [keyword.arg for keyword in node.keywords if keyword.arg]
                    arrays.require_signature(function, node.args, dict.fromkeys(keywords))
            except (AttributeError, TypeError) as error:
                yield f"line {node.lineno}: {text}: {error}"


def test_every_use_of_the_array_module_fits_cupy():
    sources = {file: file.read_text() for file in (ROOT / "gpulink").rglob("*.py")}
    found = {file: [*problems_in(text)] for file, text in sources.items() if "xp." in text}
    assert not {file: problems for file, problems in found.items() if problems}


@pytest.mark.parametrize(
    "line", ["xp.busday_count", "self._xp.unique(a, sorted=False)", "xp.max(a, initial=0)"]
)
def test_the_search_finds_what_cupy_lacks(line):
    assert any(problems_in(line))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, a: a.max(initial=0),
        lambda xp, a: a.take(a, mode="clip"),
        lambda xp, a: a[::2].sort(),
        lambda xp, a: xp.argsort(a, kind="mergesort"),
        lambda xp, a: xp.searchsorted(a, arrays.np.int32(1)),
        lambda xp, a: xp.concatenate([a, [1]]),
        lambda xp, a: xp.maximum.at(a.astype("int16"), a, 1),
        lambda xp, a: xp.interp(a[::2], a, a),
        lambda xp, a: arrays.sparse.lil_array((2, 2)),
    ],
)
def test_the_emulated_device_refuses_what_cupy_refuses(call):
    with pytest.raises((AttributeError, NotImplementedError, TypeError)):
        call(arrays.xp, arrays.xp.arange(4))
