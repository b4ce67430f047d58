"""The pipeline's steps, as pure functions. Snakemake and the estimator both call them."""
