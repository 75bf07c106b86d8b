"""Pickles hold plain state and a version, and those of gpulink 0.1.0 open whole."""

import copy
import io
import json
import pickle
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import pytest

import gpulink as gl
from gpulink.pickling import restore
from gpulink.pickling.classes import MODULE_OF
from tests.released.make_pickles import LINKS, MAKERS, PAIRS, answers
from tests.support.as_installed import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

ARCHIVE = zipfile.Path(Path(__file__).with_name("pickles.zip"))


@cache
def made_today(name):
    return MAKERS[name]()


def round_trip(value):
    """Return a copy by pickle, and the names in gpulink that the pickle holds."""
    names = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            if module.partition(".")[0] == "gpulink":
                names.add(f"{module}.{name}")
            return super().find_class(module, name)

    return Recording(io.BytesIO(pickle.dumps(value))).load(), names


@pytest.mark.parametrize("name", MAKERS)
def test_a_pickle_of_the_first_release_gives_what_it_gave(name):
    opened = pickle.loads((ARCHIVE / f"{name}.pickle").read_bytes())
    text, numbers = json.loads((ARCHIVE / f"{name}.json").read_bytes())
    again, names = round_trip(opened)
    assert names == {"gpulink.pickling.restore"}
    for value in (opened, again):
        assert answers(value) == (text, pytest.approx(numbers, rel=1e-12))


@pytest.mark.parametrize("name", ["own index", "study"])
def test_a_pickle_of_the_first_release_opens_before_gpulink_is_imported(name):
    code = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    data = (ARCHIVE / f"{name}.pickle").read_bytes()
    done = subprocess.run([sys.executable, "-c", code], input=data, cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_the_released_transformer_gives_what_it_gave(shared):
    opened = pickle.loads((shared.parent / "released" / "72a91d7" / "pair-features.pickle").read_bytes())
    assert opened.transform([("Cosette", "Gavroche")])[0] == pytest.approx([0.201733, 3.238653], abs=5e-7)
    assert opened.graph is opened.graph_
    assert opened.graph.links().equals(gl.read("les-miserables").links())


@pytest.mark.parametrize("name", MAKERS)
def test_a_new_pickle_names_no_class_of_ours_and_loses_nothing(name):
    again, names = round_trip(made_today(name))
    assert names == {"gpulink.pickling.restore"}
    assert answers(again) == answers(made_today(name)) == answers(copy.deepcopy(again))


def test_a_report_pickles_with_its_results(quick):
    report = gl.report("karate")
    again, names = round_trip(report)
    assert names == {"gpulink.pickling.restore"}
    assert (again.html, repr(again.results)) == (report.html, repr(report.results))


def test_the_columns_that_predict_returns_for_cupy_input_keep_their_attrs():
    # gpulink 0.1.0 wrote this, for its class `Columns` with a list in place of a CuPy array.
    opened = pickle.loads(
        b"\x80\x04\x95G\x00\x00\x00\x00\x00\x00\x00\x8c\x15gpulink.tasks.predict\x8c\x07Columns\x93)\x81\x8c\x05"
        b"score]K\x02as}\x8c\x05attrs}\x8c\x05index\x8c\x02CNssb."
    )
    again, names = round_trip(opened)
    assert names == {"gpulink.pickling.restore"}
    for columns in (opened, again):
        assert (columns, columns.attrs) == ({"score": [2]}, {"index": "CN"})


def test_a_fitted_model_keeps_every_digit(tmp_path, quick):
    model = gl.fit("les-miserables")
    model.save(tmp_path / "before.json")
    round_trip(model)[0].save(tmp_path / "after.json")
    assert (tmp_path / "after.json").read_text() == (tmp_path / "before.json").read_text()


def test_a_saved_study_opens_without_its_folder(tmp_path):
    study = gl.study(["karate"], tmp_path / "out", ["RA"], 1)
    data, runs = pickle.dumps(study), study.runs
    (tmp_path / "out").rename(tmp_path / "moved")
    assert pickle.loads(data).runs.equals(runs)


class OwnFeatures(gl.PairFeatures):
    pass


def test_a_subclass_stays_one():
    features = OwnFeatures(LINKS, "RA").fit()
    again = round_trip(features)[0]
    assert type(again) is OwnFeatures
    assert again.transform(PAIRS).tolist() == features.transform(PAIRS).tolist()


@pytest.mark.parametrize("kind", MODULE_OF)
def test_a_later_version_is_refused(kind):
    with pytest.raises(gl.InputError, match=f"this {kind} was pickled by a later gpulink.*upgrade"):
        restore(kind, 1000, {})


def test_a_class_of_a_later_version_is_refused():
    with pytest.raises(gl.InputError, match="holds a Forecast, which only a later gpulink has"):
        restore("Forecast", 1, {})
