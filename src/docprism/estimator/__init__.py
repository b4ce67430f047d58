"""The pipeline in memory, as a scikit-learn estimator."""
