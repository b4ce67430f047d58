"""Runs the workflow's jobs: the Snakemake adapter, workers, locks and progress."""
