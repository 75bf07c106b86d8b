"""The command that measures auto on published benchmarks and as a recommender."""

import numpy as np
import pandas as pd
import pytest

from bench.benchmarks import ratings
from bench.benchmarks.__main__ import interval, main


def test_recall_and_ndcg_count_only_new_links_between_known_nodes():
    seen, hidden = (
        [(0, 10), (1, 11), (1, 12), (2, 13)],
        [(0, 10), (0, 11), (0, 12), (1, 10), (1, 99), (7, 10)],
    )
    events = pd.DataFrame(seen + hidden, columns=["user", "item"])
    split = ratings.Ratings.of(events, events.index >= len(seen))
    found = split.accuracy(pd.DataFrame({"user": [0, 0, 1], "item": [13, 12, 13]}))
    second = 1 / np.log2(3)
    np.testing.assert_allclose(found, [[50, 100 * second / (1 + second)], [0, 0]])


def test_an_interval_is_students():
    assert (interval([1.0, 2.0, 3.0]), interval([4.0])) == ("2.0 ± 2.5", "4.0")


def test_the_power_grid_is_predicted_far_better_than_by_seal(shared, capsys):
    main([str(shared), "--rows", "power", "--seeds", "1"])
    assert float(capsys.readouterr().out.splitlines()[-1].split("|")[3]) > 93


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(SystemExit):
        main([str(tmp_path / "none")])
