# Snakemake reads this beside the Snakefile. Its keys override those of --profile.
scheduler: greedy
rerun-incomplete: true
# Rules hand their work to warm processes, so they need no new Snakemake each.
force-use-threads: true
# Weighing every ready job in each round would cost more than the jobs of a large grid.
scheduler-subsample: 64
# All but source-cache, which Snakemake would keep in a home that may be read-only.
shared-fs-usage:
  - input-output
  - persistence
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies
