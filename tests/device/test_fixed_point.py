"""The sums of kernels/lib/fixed_point.cuh are exact over their whole range, and refuse what is outside it."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

from gpulink.counts.fixed_point import summable_factors
from gpulink.device import base
from gpulink.device.kernel import parse_kernel
from tests.support.emulator.device import EmulatedDevice, KernelFault
from tests.support.graphs import batch_of

SUMS = """#include "lib/fixed_point.cuh"
#include "runtime/team_arrays.cuh"
struct Sums {
  const double* terms;
  i64 size;
  double total;
  double* out;
  OnChip<CountedSum> counted;
  OnChip<i64> units;
  TEAM_FN void run(Team& team, i64) const {
    CountedSum* wide = counted.of(team);
    i64* narrow = units.of(team);
    if (team.leads()) wide[0] = wide[1] = {}, narrow[0] = narrow[1] = 0;
    team.sync();
    const FixedScale scale = FixedScale::fitting(total);
    LaneSum own;
    for (i64 i : team.each(0, size)) {
      wide[0].add<false>(CountedSum::of(terms[i]));
      wide[1].add<true>(CountedSum::of(terms[i]));
      add_units<false>(narrow, scale.nearest_units(terms[i]));
      add_units<true>(narrow + 1, scale.nearest_units(terms[i]));
      own.add(terms[i]);
    }
    team.sync();
    const double by_lanes = own.total(team);
    if (!team.leads()) return;
    for (int i = 0; i < 2; ++i) {
      out[i] = wide[i].value();
      out[2 + i] = scale.value_of(narrow[i]);
      out[5 + i] = wide[i].count();
    }
    out[4] = by_lanes;
  }
};
KERNEL(Sums)
"""


@pytest.fixture
def sums_of(monkeypatch):
    """Return a function that gives five sums of its terms, one by each method, and then two counts."""
    device = EmulatedDevice()
    monkeypatch.setattr(base, "load_kernel", lambda name: parse_kernel(name, SUMS))

    def run(terms):
        out = device.xp.empty(7, np.float64)
        given = {"terms": device.asarray(terms), "size": len(terms), "total": float(np.abs(terms).sum())}
        device.launch("sums", 1, **given, out=out, counted=2, units=2)
        return device.to_host(out).tolist()

    yield run
    for server in device.servers:
        server.stop()


@pytest.mark.emulated
@pytest.mark.parametrize("largest", [1, 1000, 1 << 21])
def test_every_width_sums_terms_below_and_above_one(sums_of, largest):
    terms = np.r_[0, 1, np.random.default_rng(0).random(1000) * largest]
    found = sums_of(terms)
    np.testing.assert_allclose(found[:5], float(sum(map(Fraction, terms))), rtol=3e-16)
    assert found[5:] == [terms.size] * 2
    assert sums_of(terms[::-1].copy()) == found


@pytest.mark.emulated
@pytest.mark.parametrize("term", [-0.5, 2.0**31, np.nan])
def test_the_emulator_stops_at_a_term_out_of_range(sums_of, term):
    with pytest.raises(KernelFault):
        sums_of(np.array([0.5, term]))


@pytest.mark.parametrize("value", [-1e-9, 2.0**29, np.inf, np.nan])
def test_factors_that_could_overflow_are_refused(real_device, value):
    batch = batch_of(real_device, nx.star_graph(4))
    allowed = real_device.asarray([0, 0.5, 1, 7, 2.0**28])
    assert summable_factors(batch, lambda _: allowed) is allowed
    with pytest.raises(ValueError, match="Node factors on this graph must be between 0 and"):
        summable_factors(batch, lambda _: real_device.asarray([1, 1, 1, 1, value]))
