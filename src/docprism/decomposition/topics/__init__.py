"""Zhukov and Gleich: the axes of PCA and ICA as soft clusters."""
