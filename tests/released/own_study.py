"""The studies that gpulink 0.1.0 saved in the folders beside this file, with an index of the user's own."""

import numpy as np

import gpulink as gl


class Identity:
    __module__ = "own_study"  # The manifest records it, and this file was not in a package then.

    def fit(self, x, y):
        return self

    def predict_proba(self, x):
        return np.hstack([-x, x])

    def __repr__(self):
        return "Identity()"


OPTIONS = {"evaluate": {"classifier": Identity(), "train_share": 0.5}, "robustness": {"levels": [0.1]}}


def run(task, out, power=1):
    mine = gl.Index(lambda g, pairs: (g.adjacency.sum(axis=1)[pairs] ** power).sum(axis=1), name="Mine")
    return gl.study(["karate", "les-miserables"], out, ["CN", mine], 3, task=task, **OPTIONS[task])
