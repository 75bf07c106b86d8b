"""A study resumes only if it still gives its saved results, and only from a manifest that is whole."""

import json
import shutil
import types
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import gpulink as gl
from gpulink.experiments.studies import recheck
from tests.released import own_study

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

NETWORKS = {n: nx.powerlaw_cluster_graph(n, 3, 0.6, seed=n) for n in range(30, 36)}
TASKS = {"evaluate": {}, "robustness": {"noise": "missing", "levels": [0.1]}}
RELEASED = Path(own_study.__file__).parent

helpers = types.ModuleType("helpers")
helpers.combine = lambda degrees: degrees.sum(axis=1)


class Degrees:
    def __init__(self):
        self._power = 1

    def degrees(self, g, pairs):
        return g.adjacency.sum(axis=1)[pairs]

    def __call__(self, g, pairs):
        return helpers.combine(self.degrees(g, pairs) ** self._power)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("edit", ["attribute", "method", "other module"])
def test_an_edited_index_is_refused(tmp_path, monkeypatch, task, edit):
    index = Degrees()

    def run():
        return gl.study(
            NETWORKS, tmp_path, ["CN", gl.Index(index, "Mine")], 2, task=task, **TASKS[task]
        ).table

    first = run()
    edits = {
        "attribute": (index, "_power", 2),
        "method": (Degrees, "degrees", lambda self, g, pairs: pairs),
        "other module": (helpers, "combine", lambda degrees: degrees.min(axis=1)),
    }
    with monkeypatch.context() as patch, pytest.raises(gl.InputError, match="another version of Mine"):
        patch.setattr(*edits[edit])
        run()
    assert run().equals(first)


@pytest.mark.parametrize("task", TASKS)
def test_an_edit_is_found_whichever_one_network_it_changes(tmp_path, monkeypatch, task):
    monkeypatch.setattr(recheck, "MOST_SMALL_LINKS", NETWORKS[32].number_of_edges())

    def run(changed):
        mine = gl.Index(lambda g, pairs: Degrees()(g, pairs) * (-1 if g.n_nodes == changed else 1), "Mine")
        gl.study(NETWORKS, tmp_path, mine, 2, task=task, **TASKS[task])

    run(None)
    for name in NETWORKS:
        with pytest.raises(gl.InputError, match=f"on network {name} was"):
            run(name)


def test_the_check_runs_only_the_first_repeats(tmp_path):
    graphs = []

    def mine(g, pairs):
        graphs.append(g)
        return pairs.sum(axis=1)

    for expected in (40, 10):
        graphs.clear()
        gl.study(["karate"], tmp_path, gl.Index(mine), repeats=40)
        assert len(set(map(id, graphs))) == expected


def test_an_index_that_now_fails_on_a_finished_network_is_refused(tmp_path):
    gl.study(["karate"], tmp_path, gl.Index(Degrees(), "Mine"), 1)
    with pytest.raises(gl.InputError, match="'karate' now fails: ZeroDivisionError"):
        gl.study(["karate"], tmp_path, gl.Index(lambda g, pairs: 1 / 0, "Mine"), 1)


@pytest.mark.parametrize("task", TASKS)
def test_a_folder_of_the_first_release_opens_and_resumes(tmp_path, task):
    out = shutil.copytree(RELEASED / task, tmp_path / "out")
    saved = gl.load_study(out).table
    next((out / "networks").iterdir()).unlink()
    with pytest.raises(gl.InputError, match="another version of Mine"):
        own_study.run(task, out, power=3)
    pd.testing.assert_frame_equal(own_study.run(task, out).table, saved)


@pytest.mark.parametrize("name", ["study", "noise-study"])
def test_the_released_studies_open_and_resume(shared, tmp_path, name):
    released = shared.parent / "released" / "72a91d7"
    out = shutil.copytree(released / name, tmp_path / "out", copy_function=shutil.copyfile)
    saved = gl.load_study(out)
    expected = pd.read_csv(released / f"{name}-table.csv")
    pd.testing.assert_frame_equal(saved.table, expected, check_dtype=False)
    settings = saved.settings | ({"classifier": "batched-forest"} if name == "study" else {})
    next((out / "networks").iterdir()).unlink()
    pd.testing.assert_frame_equal(gl.study(list(saved.fingerprints), out, **settings).table, saved.table)


@pytest.mark.parametrize("task", TASKS)
def test_any_malformed_field_of_a_manifest_is_named(tmp_path, task):
    out = shutil.copytree(RELEASED / task, tmp_path / "out")
    whole = (out / "manifest.json").read_text()
    settings = ["task", "indexes", "metrics", "negatives", "repeats", "seed", "keep_connected"]
    for name in ("settings", "networks", "failures", "devices", *settings):
        for wrong in ("absent", None, 0.5, [None], [["a"]], [[["a"], "b"]], [["a", "b"], ["a", "b"]]):
            manifest = json.loads(whole)
            fields = manifest["settings"] if name in settings else manifest
            fields[name] = wrong
            if wrong == "absent":
                del fields[name]
            (out / "manifest.json").write_text(json.dumps(manifest))
            for call in (gl.load_study, lambda out: own_study.run(task, out)):
                with pytest.raises(gl.InputError, match=f'is damaged .*"{name}" is m'):
                    call(out)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:100], "cannot read its manifest"),
        (lambda text: "[" * 100_000, "cannot read its manifest"),
        (lambda text: "null", "another program's"),
        (lambda text: text.replace('"karate"', '"judo"'), "lacks 'karate'"),
        (lambda text: text.replace('"auc"', '"mrr"'), "lack its metric 'mrr'"),
    ],
)
def test_a_manifest_that_is_cut_or_does_not_fit_the_results(tmp_path, damage, cause):
    manifest = shutil.copytree(RELEASED / "evaluate", tmp_path / "out") / "manifest.json"
    manifest.write_text(damage(manifest.read_text()))
    with pytest.raises(gl.InputError, match=cause):
        gl.load_study(manifest.parent)
