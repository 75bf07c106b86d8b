"""The two tasks that a study can run on its networks. Each job returns the tables to be saved."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import pandas as pd

from gpulink.errors import InputError, require_choice
from gpulink.experiments.evaluation_tables import means_table, runs_table, split_facts
from gpulink.experiments.experiment import Experiment
from gpulink.experiments.noise_experiment import NoiseExperiment
from gpulink.experiments.noise_tables import NoiseTables
from gpulink.graph.batch import GraphBatch

Tables = dict[str, pd.DataFrame]  # Each table has a `network` column.


class EvaluationJob(Experiment):
    def __call__(self, networks: GraphBatch, names: Sequence[Any]) -> Tables:
        splits = self.splits_of(networks)
        measured = self.run(splits, names)
        return {
            "table": means_table(self, measured, names),
            "runs": runs_table(self, measured, names),
            "networks": pd.DataFrame({"network": list(names), **split_facts(measured, splits)}),
        }


class RobustnessJob(NoiseExperiment):
    def __call__(self, networks: GraphBatch, names: Sequence[Any]) -> Tables:
        splits = self.splits_of(networks)
        runs = self.run(splits, names)
        tables = NoiseTables(self, runs, names)
        facts = {
            "network": list(names),
            **split_facts(runs.sizes, splits),
            "shortfall": ["; ".join(tables.shortfalls(network)) for network in range(len(names))],
        }
        return {"table": tables.table(), "curves": tables.curves(), "networks": pd.DataFrame(facts)}


StudyJob = EvaluationJob | RobustnessJob
JOBS: dict[str, type[StudyJob]] = {"evaluate": EvaluationJob, "robustness": RobustnessJob}


def make_job(task: str, indexes: Any, repeats: int, seed: int, options: dict[str, Any]) -> StudyJob:
    job_type = JOBS[require_choice("task", task, JOBS)]
    if "later" in options:
        raise InputError("later is a snapshot of one network, so a study cannot take it: use evaluate")
    try:
        inspect.signature(job_type).bind(indexes, repeats, seed, **options)
    except TypeError as error:
        raise InputError(f"a study of {task} {error}") from None
    return job_type(indexes, repeats, seed, **options)
