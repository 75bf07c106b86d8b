"""The team planner, and the working arrays that the launcher lays out for each team."""

import signal
import subprocess
import sys

import numpy as np
import pytest

from gpulink.device.kernel import OnChip, parse_kernel
from gpulink.device.teams import ANY_SIZE, TeamShape, plan_teams

ARRAYS = """struct Span { i32 begin, end; double factor; };
static_assert(sizeof(Span) == 16);
struct Arrays {
  Scratch<i32> nodes;
  OnChip<Span> spans;
  Movable<double> sums;
  Scratch<char> rest;
  TEAM_FN void run(Team& team, i64 task) const {}
};
KERNEL(Arrays)
"""

# Launches a real kernel, with a list of reached nodes that is too short by the number in its argument.
SHORT_ARRAY = """
import resource, sys
import numpy as np
import gpulink as gl
from gpulink.counts.surroundings import surroundings
from gpulink.device import get_device

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
device = get_device("cpu")
batch = gl.Graph([(0, 1), (1, 2)], device="cpu").batch
launch = device.launch
device.launch = lambda *args, reached_nodes, **rest: launch(
    *args, reached_nodes=reached_nodes - int(sys.argv[1]), **rest
)
surroundings(batch, np.int32([0]), np.int32([2]))
"""


def test_each_task_goes_to_the_first_shape_that_takes_it():
    shapes = [TeamShape(2, 8), TeamShape(3, 32), TeamShape(ANY_SIZE, 256, sorts_tasks=True)]
    size, work = np.array([5, 0, 1, 9, 2, 4]), np.array([10.0, 1, 2, 30, 3, 20])
    small, large = plan_teams(np, shapes, size, work, "test")
    assert (small.shape.lanes, small.tasks.tolist(), small.largest(size)) == (8, [2, 4], 2)
    assert (large.shape.lanes, large.tasks.tolist(), large.largest(size)) == (256, [3, 5, 0], 9)
    assert large.work_before.tolist() == [0, 30, 50, 60]


@pytest.mark.parametrize(
    ("sums", "sums_at", "rest_at", "totals"), [(3, 32, 64, (65, 32)), (OnChip(3), 32, 32, (33, 56))]
)
def test_team_arrays_are_aligned_and_do_not_overlap(sums, sums_at, rest_at, totals):
    arguments = {"nodes": 5, "spans": 2, "sums": sums, "rest": 1}
    assert parse_kernel("arrays", ARRAYS).lay_out(arguments) == totals
    offsets = [arguments[f"{field}.offset"] for field in ("nodes", "spans", "sums", "rest")]
    assert offsets == [0, 0, sums_at, rest_at]


def test_a_kernel_has_the_fields_of_its_base_before_its_own():
    text = "\nstruct Base {\n  i64 size;\n};\n" + ARRAYS.replace("struct Arrays {", "struct Arrays : Base {")
    assert parse_kernel("arrays", text).fields == ("size", *parse_kernel("arrays", ARRAYS).fields)


def test_a_struct_of_unknown_size_is_refused():
    with pytest.raises(TypeError, match=r"sizeof\(Span\)"):
        parse_kernel("arrays", ARRAYS.replace("static_assert", "// static_assert"))


@pytest.mark.parametrize(("missing", "statuses"), [(0, [0]), (1, [-signal.SIGILL, -signal.SIGTRAP])])
def test_the_host_stops_a_kernel_whose_array_is_too_short(missing, statuses):
    assert subprocess.run([sys.executable, "-c", SHORT_ARRAY, str(missing)]).returncode in statuses
