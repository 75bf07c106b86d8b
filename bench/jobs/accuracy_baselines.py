"""The accuracy of CHA and SPM on 61 corpus networks, beside that of other programs on the same splits."""

from bench.jobs import accuracy


def run(bench):
    for index in ("CHA", "SPM(repeats=1)" if bench.rehearsal else "SPM"):
        yield from accuracy.run(bench, index)
