"""Runs splits x indexes x networks, summarises the results, and saves studies in folders."""
