"""Clustering: the partition search, Gaussian mixtures, the hierarchy and the fitted model."""
