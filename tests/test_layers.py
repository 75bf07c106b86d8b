"""Each layer imports only those before it, and importing gpulink loads nothing heavy."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest

from tests.support.as_installed import ROOT

PACKAGE = ROOT / "gpulink"
LAYERS = [
    {"caching", "errors", "plugins", "text"},
    {"time_left"},
    {"pickling", "progress", "resources", "saving"},
    {"device"},
    {"reading"},
    {"graph"},
    {"cluster", "counts"},
    {"solvers"},
    {"features"},
    {"indexes"},
    {"topk"},
    {"evaluation"},
    {"metrics", "models"},
    {"experiments"},
    {"tasks"},
    {"integrations", "reports"},
    {"cli"},
    {"__init__", "__main__"},
]
LEVEL = {part: level for level, layer in enumerate(LAYERS) for part in layer}
# A result's `.plot()` calls up into reports/, from inside the method.
CALLS_UP = {("experiments", "reports"), ("tasks", "reports")}

HEAVY = {
    "cudf",
    "cugraph",
    "cuml",
    "cupy",
    "dask",
    "distributed",
    "matplotlib",
    "networkx",
    "sklearn",
    "torch",
}


def imports(node, in_function=False):
    """(module, whether inside a function) for each import that runs."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, in_function) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        yield from ((f"{node.module}.{alias.name}", in_function) for alias in node.names)
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "gpulink":
        yield f"gpulink.{node.attr}", in_function
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, in_function or isinstance(node, ast.FunctionDef))


def upward_imports(part, source):
    for module, in_function in imports(ast.parse(source)):
        package, used, *_ = [*module.split("."), part]
        if package != "gpulink" or used in (part, "__version__"):
            continue
        if used not in LEVEL:  # a public name, which only the top may use
            if LEVEL[part] < LEVEL["reports"]:
                yield module
        elif LEVEL[used] >= LEVEL[part] and not (in_function and (part, used) in CALLS_UP):
            yield module


def test_layers_import_only_downward():
    wrong = [
        f"{file.relative_to(ROOT)} imports {module}"
        for file in PACKAGE.rglob("*.py")
        for module in upward_imports(file.relative_to(PACKAGE).parts[0].removesuffix(".py"), file.read_text())
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    "source",
    [
        "from gpulink.tasks import score",
        "def f():\n import gpulink.cli.main",
        "from gpulink import score",
        "gpulink.score()",
    ],
)
def test_an_upward_import_is_caught(source):
    assert list(upward_imports("graph", source))


def test_no_modules_import_each_other():
    """This counts the imports inside functions too."""
    files = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in PACKAGE.rglob("*.py")}
    files = {name.removesuffix(".__init__"): file for name, file in files.items()}
    uses = {name: set() for name in files}
    for name, file in files.items():
        for module, _ in imports(ast.parse(file.read_text())):
            used = module if module in files else module.rpartition(".")[0]
            if used in files and used not in (name, "gpulink"):
                uses[name].add(used)
    assert list(graphlib.TopologicalSorter(uses).static_order())  # A circle raises a CycleError.


# Array code is written once. What differs between devices is a setting of `device.tuning`.
ASKS_WHICH_DEVICE = re.compile(
    r"(device|backend)\.(lanes|masked_vectors|instruction_set)\b"
    r"|(graph\.device|device\.name|backend\.name) (==|!=|in) \(?\"(cpu|cuda)"
    r"|isinstance\(\w+, (Cpu|Cuda)Device|xp (is|is not|==|!=) np\b"
)


def test_only_the_device_folder_asks_which_device_it_is():
    asking = [
        f"{file.relative_to(ROOT)}: {line.strip()}"
        for file in PACKAGE.rglob("*.py")
        # The self-test's very job is to compare the devices.
        if PACKAGE / "device" not in file.parents and file.name != "self_test.py"
        for line in file.read_text().splitlines()
        if ASKS_WHICH_DEVICE.search(line)
    ]
    assert not asking, "\n".join(asking)


@pytest.mark.parametrize("line", ["if batch.device.lanes == 1:", 'device.name == "cuda"', "if xp is np:"])
def test_asking_which_device_it_is_gets_caught(line):
    assert ASKS_WHICH_DEVICE.search(line)


def test_only_the_graph_folder_calls_the_constructor_of_a_batch():
    """Other code calls `from_links` or `derive`, so that no derived graph loses its columns."""
    calling = [
        f"{file.relative_to(ROOT)}:{node.lineno}"
        for file in [*PACKAGE.rglob("*.py"), *(ROOT / "bench").rglob("*.py")]
        if PACKAGE / "graph" not in file.parents
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("GraphBatch")
    ]
    assert not calling, "\n".join(calling)


def test_vector_intrinsics_are_all_in_one_folder():
    files = [
        file for file in (ROOT / "kernels").rglob("*.*") if re.search(r"\b_mm|\b__m\d", file.read_text())
    ]
    assert {file.parent.name for file in files} == {"simd"}, files


def modules_loaded_by(code):
    report = "; import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    done = subprocess.run([sys.executable, "-c", code + report], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_import_and_help_load_no_library():
    code = (
        "import gpulink.cli.process, gpulink.integrations.networkx_info; gpulink.cli.process.main(['--help'])"
    )
    assert not modules_loaded_by(code) & (HEAVY | {"numpy", "pandas", "pyarrow", "scipy"})


def test_scoring_loads_no_optional_library_and_leaves_the_gpu_alone():
    code = "import gpulink as gl; gl.score([(0, 1), (1, 2)], [(0, 2)]); gl.evaluate, gl.predict, gl.study"
    assert not modules_loaded_by(code) & HEAVY
