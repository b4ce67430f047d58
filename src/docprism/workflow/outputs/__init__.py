"""Manages the results directory: file ownership, provenance, history and publishing."""
