"""The fitted model: feature views, a classification head and the cluster hierarchy."""
