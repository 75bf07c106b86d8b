"""Classifiers on one index, and the stacked model behind `auto`."""
