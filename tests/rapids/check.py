"""Checks each call that we make to RAPIDS against the installed packages. It needs no GPU.

    pip install ".[rapids-cuda13,test]" && python -m tests.rapids.check

Our code runs on the stand-ins, which record every use. The check passes if each use exists in the real
package and fits its signature, if the package's source still has the lines that the stand-ins imitate, and
if every line of ours that calls RAPIDS has run. The main jobs must also give the same results under the real
`cudf.pandas` as without it.
"""

import ast
import inspect
import json
import pkgutil
import re
import subprocess
import sys
import tempfile
import textwrap
import warnings
from contextlib import redirect_stdout
from io import StringIO

from tests.rapids import card, stand_ins
from tests.rapids.scenarios import SCENARIOS, run_scenario
from tests.support.as_installed import ROOT
from tests.support.emulator.quick import QUICK

SIMPLE_GRAPH = "cugraph.structure.graph_implementation.simpleGraph.simpleGraphImpl"

# Lines of the real packages' source whose behaviour the stand-ins imitate.
ASSUMED = {
    "cugraph.Graph.__getattr__": ["getattr(self._Impl, name)"],
    f"{SIMPLE_GRAPH}.decompress_to_edgelist": [
        'df["src"]',
        'df["dst"]',
        'df["weight"]',
        "edgelist: bool = True",
    ],
    f"{SIMPLE_GRAPH}.nodes": ["return self.extract_vertex_list(", "cudf.Series(np.arange("],
    f"{SIMPLE_GRAPH}.extract_vertex_list": ["vertices = cudf.Series(", "vertices: bool = True"],
    "cugraph.jaccard": ['df["jaccard_coeff"]', '"first"', '"second"', "df = vertex_pair"],
    "cugraph.all_pairs_jaccard": ['df["jaccard_coeff"]', '["first"] = first', '["second"] = second'],
    "cugraph.pagerank": ['df["vertex"]', 'df["pagerank"]'],
    "cudf.Series.factorize": ["-> tuple[cp.ndarray, Index]"],
    "cudf.Series.searchsorted": ["cupy.ndarray"],
    "cudf.Series.to_cupy": ["-> cp.ndarray"],
    "cudf.Series.to_arrow": ["-> pa.Array"],
    "cudf.core.frame.Frame.to_cupy": ["cupy.can_cast(col.dtype, final_dtype)"],
    "cudf.core.indexed_frame.IndexedFrame._reset_index": ["allow_duplicates is not currently supported"],
    "cudf.core.column.ColumnBase._label_encoding": ["na_sentinel = -1"],
    "cudf.core.column.datetime.DatetimeColumn.as_string_column": ["%Y-%m-%d %H:%M:%S"],
    "cudf": ["cupy.cuda.set_allocator(rmm_cupy_allocator)"],
    "cuml": ["set_allocator(rmm_cupy_allocator)"],
    "dask_cuda.LocalCUDACluster": ['"dask_cuda.initialize"'],  # So a worker has imported dask_cuda.
    "dask_cuda.CUDAWorker": ['"dask_cuda.initialize"'],
}

# These names are used without a stand-in that records it. Most are imitated in tests/rapids/card.py.
UNRECORDED = [
    *(f"cupy.cuda.runtime.{name}" for name in card.H100 if name.startswith("cudaDevAttr")),
    *(f"cupy.cuda.MemoryPool.{name}" for name in vars(card.MemoryPool) if not name.startswith("_")),
    *(f"rmm.mr.{name}" for name in card.OTHER_RESOURCES),
    "cupy.cuda.Stream.null.__enter__",
    "cupy.cuda.Stream.use",
    "dask_cudf.DataFrame.__dask_graph__",
    "dask_cudf.DataFrame.compute",
    "rmm.allocators.cupy.rmm_cupy_allocator",
    "rmm.mr.CudaMemoryResource",
    "rmm.mr.get_current_device_resource",
    "rmm.mr.LimitingResourceAdaptor.get_allocated_bytes",
    "rmm.mr.LimitingResourceAdaptor.get_allocation_limit",
    "rmm.mr.PoolMemoryResource.get_upstream",
    "rmm.mr.PoolMemoryResource.pool_size",
    "rmm.mr.PrefetchResourceAdaptor.get_upstream",
    "rmm.mr.StatisticsResourceAdaptor.allocation_counts",
    "rmm.mr.TrackingResourceAdaptor.get_allocated_bytes",
]

# dask-cuda starts processes that need a GPU, so it has no stand-in: these calls are read from our source.
NOT_RUN = {"_dask_cuda": "dask_cuda.LocalCUDACluster"}
BRANCH = re.compile(r"== '(cudf|cuml)'")
MENTION = re.compile(r"cudf|cugraph|cuml|dask_cuda|_on_gpu\b")


def real(name):
    try:
        return pkgutil.resolve_name(name)
    except AttributeError:
        if not name.startswith("cugraph.Graph."):
            raise
        return pkgutil.resolve_name(name.replace("cugraph.Graph", SIMPLE_GRAPH))


def problem_with(use):
    """Return why the real package would refuse this use, or None if it would not."""
    owner_name, _, attribute = use.name.rpartition(".")
    try:
        target = real(use.name)
    except AttributeError:
        owner = real(owner_name)  # an estimator's settings and fitted values are only on its instances
        documented = re.search(rf"^ *{attribute} ?: ", owner.__doc__ or "", re.M)
        return None if use.positional is None and documented else "no such name"
    if use.positional is None:
        return "is a method" if inspect.isfunction(target) else None
    if _only_refuses(target):
        return "is not implemented"
    bound_to_instance = inspect.isclass(real(owner_name)) and not inspect.ismethod(target)
    try:
        signature = inspect.signature(target)
        signature.bind(*[None] * (use.positional + bound_to_instance), **dict.fromkeys(use.keywords))
    except TypeError as error:
        return str(error)
    swallowed = [keyword for keyword in use.keywords if keyword not in signature.parameters]
    bases = getattr(target, "__mro__", ())[1:-1] if swallowed else ()  # A class passes **kwargs to its bases.
    inherited = {name for base in bases for name in inspect.signature(base).parameters}
    unknown = [keyword for keyword in swallowed if keyword not in inherited]
    return f"**kwargs would swallow {unknown}" if unknown else None


def _only_refuses(target):
    """Return whether this is one of the pandas methods that cuDF defines only to raise an error."""
    if not inspect.isfunction(target):
        return False
    source = inspect.getsource(target)
    function = ast.parse(f"class Owner:\n{textwrap.indent(source, ' ')}").body[0].body[0]
    return any(
        isinstance(line, ast.Raise) and "NotImplemented" in ast.unparse(line) for line in function.body
    )


def lines_run(work, files):
    seen = set()

    def trace(frame, event, _):
        if frame.f_code.co_filename not in files:
            return None
        seen.add((frame.f_code.co_filename, frame.f_lineno))
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(None)
    return seen


def rapids_statements(tree):
    """The simple statements of functions that import or are named for RAPIDS, and of branches for it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.IfExp) and BRANCH.search(ast.unparse(node.test)):
            yield node
        if isinstance(node, ast.FunctionDef) and node.name not in NOT_RUN:
            imports = [
                ast.unparse(line) for line in node.body if isinstance(line, ast.Import | ast.ImportFrom)
            ]
            about_rapids = MENTION.search(" ".join([node.name, *imports]))
        else:
            about_rapids = isinstance(node, ast.If) and BRANCH.search(ast.unparse(node.test))
        if about_rapids and not (isinstance(node, ast.FunctionDef) and node.name == "_has_cuml"):
            for statement in (inner for line in node.body for inner in ast.walk(line)):
                simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr)
                if simple and any(isinstance(part, ast.Name) for part in ast.walk(statement)):
                    yield statement


def unrun_calls(file, tree):
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef) and (name := NOT_RUN.get(function.name)):
            for call in ast.walk(function):
                if isinstance(call, ast.Call) and ast.unparse(call.func) == name.rpartition(".")[2]:
                    keywords = tuple(keyword.arg for keyword in call.keywords)
                    yield stand_ins.Use(name, len(call.args), keywords, file, call.lineno)


def missing_names():
    for name in UNRECORDED:
        try:
            real(name)
        except AttributeError:
            yield f"{name}: no such name"


def differences_under_cudf_pandas():
    results = []
    for accelerator in ([], ["-m", "cudf.pandas"]):
        with tempfile.NamedTemporaryFile("r") as file:
            command = [sys.executable, *accelerator, "-m", "tests.rapids.under_cudf_pandas", file.name]
            run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
            if run.returncode:
                return [f"{' '.join(command)} failed:\n{run.stderr[-3000:]}"]
            results.append(json.load(file))
    plain, accelerated = results
    return [f"cudf.pandas changes the job {name}" for name in plain if plain[name] != accelerated[name]]


def main():
    sources = {
        str(file): file.read_text()
        for folder in ("gpulink", "bench", "docs")
        for file in (ROOT / folder).rglob("*.py")
    }
    trees = {file: ast.parse(text) for file, text in sources.items() if MENTION.search(text)}
    with stand_ins.standing_in(QUICK), redirect_stdout(StringIO()):
        seen = lines_run(lambda: [run_scenario(name) for name in SCENARIOS], trees)
    uses = {
        use for use in stand_ins.uses if use.file.startswith(str(ROOT)) and "site-packages" not in use.file
    }
    uses |= {use for file, tree in trees.items() for use in unrun_calls(file, tree)}

    problems = {
        f"{file}:{statement.lineno}: no scenario runs this line"
        for file, tree in trees.items()
        for statement in rapids_statements(tree)
        if (file, statement.lineno) not in seen
    }
    warnings.simplefilter("ignore")  # RAPIDS says on import that it finds no GPU
    problems |= {f"{use.file}:{use.line}: {use.name}: {why}" for use in uses if (why := problem_with(use))}
    problems |= {
        f"{name}: its source no longer has {fact}"
        for name, facts in ASSUMED.items()
        for fact in facts
        if fact not in inspect.getsource(real(name))
    }
    problems |= {*missing_names(), *differences_under_cudf_pandas()}
    versions = ", ".join(
        f"{name} {real(name).__version__}" for name in ("cudf", "cugraph", "cuml", "dask_cuda")
    )
    print(*sorted(problems), sep="\n", end="\n" * bool(problems))
    print(f"{len(uses)} uses checked against {versions}: {len(problems)} problems")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
