"""Dimensionality reduction of term counts: weighting, the SVD and the projection methods."""
