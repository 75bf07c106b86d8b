"""Splits, noise, metrics and bounds."""
