"""The library behind the Snakemake rules: the plan, the runtime and the outputs."""
