"""Scores against reference labels, and statistical comparisons of clustering methods."""
