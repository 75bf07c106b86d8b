"""Runs splits x indexes x networks, sums them up, and keeps studies in folders."""
