"""Hard clustering of projected documents: k-means starts and Gaussian EM."""
