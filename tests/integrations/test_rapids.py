"""The RAPIDS paths: on the real packages where they and a GPU are present, and on stand-ins everywhere."""

import json

import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.integrations import self_test
from tests.conftest import DEVICES, device_named
from tests.rapids import stand_ins
from tests.rapids.check import problem_with
from tests.rapids.scenarios import LARGE, RAPIDS, SCENARIOS, run_scenario
from tests.rapids.where_cases import check_where_cases
from tests.support.emulator.quick import QUICK


@pytest.fixture(params=DEVICES[1:])
def gpu(request, name):
    device = QUICK if request.param == "emulated" and name in LARGE else device_named(request.param)
    with stand_ins.standing_in(device):
        yield device


@pytest.mark.gpu
@pytest.mark.parametrize("name", SCENARIOS)
def test_on_rapids(name):
    for library in sorted(RAPIDS):
        pytest.importorskip(library)
    run_scenario(name)


@pytest.mark.gpu
@pytest.mark.parametrize("name", [name for name in self_test.CHECKS if name not in SCENARIOS])
def test_the_other_checks_of_the_self_test(name):
    for library in self_test.CHECKS[name].needs:
        pytest.importorskip(library)
    self_test.CHECKS[name].run()


@pytest.mark.parametrize("name", SCENARIOS)
def test_on_stand_ins(gpu, name):
    run_scenario(name)


@pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")
def test_the_where_cases_on_pandas():
    check_where_cases(lambda frame: frame)


@pytest.mark.emulated
@pytest.mark.parametrize("names", [lambda i: f"node {i}", lambda i: 10**12 + 7 * i], ids=["text", "integers"])
def test_no_column_crosses_to_the_host(names):
    device = device_named("emulated")
    ring = pd.DataFrame({"source": map(names, range(400)), "target": map(names, [*range(1, 400), 0])})
    with stand_ins.standing_in(device):
        import cudf

        edges = cudf.from_pandas(ring)
        dated = cudf.from_pandas(ring.assign(weight=2, time=pd.date_range("2024", periods=400)))
        stand_ins.uses.clear()
        device.downloads.clear()
        assert gl.Graph(dated, time="time", weight="weight", where="weight > 1").n_events == 400
        assert len(gl.score(edges, edges, ["RA", "L3"])) == 400
        assert len(gl.predict(edges, "RA", top=300)) == 300
    assert not [use for use in stand_ins.uses if use.name.rpartition(".")[2] in stand_ins.TO_HOST]
    assert max(device.downloads) < 300


@pytest.mark.parametrize(
    ("name", "positional", "keywords", "fits"),
    [
        ("pandas.Series.factorize", 0, ("sort",), True),
        ("pandas.Series.factorise", 0, (), False),
        ("pandas.Series.factorize", 0, ("sorted",), False),
        ("pandas.Series.factorize", 3, (), False),
        ("pandas.Series.factorize", None, (), False),
        ("numbers.Complex.conjugate", 0, (), False),
        ("pandas.Series.take", 1, ("nonsense",), False),
    ],
)
def test_the_signature_check_can_fail(name, positional, keywords, fits):
    assert (problem_with(stand_ins.Use(name, positional, keywords, "", 0)) is None) == fits


def test_the_self_test_reports_a_wrong_answer(monkeypatch, capsys):
    command = ["doctor", "--self-test", "--device", "cpu", "--format", "json"]
    assert main(command) == 0
    first, *rest = json.loads(capsys.readouterr().out)["self_test"]
    assert first["status"] == "ok" and {check["status"] for check in rest} == {"skipped"}
    score = gl.score
    monkeypatch.setattr(gl, "score", lambda *given: score(*given).assign(RA=0.0))
    assert main(command) == 1
    assert json.loads(capsys.readouterr().out)["self_test"][0]["status"] == "FAILED"
