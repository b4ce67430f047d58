# snakemake --profile profiles/slurm. docs/slurm.md shows how to set an account and a partition.
executor: slurm
jobs: 200
local-cores: 2
retries: 2
latency-wait: 60
# The plugin prefers sacct, and waits for ever where there is no accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
# One job runs every k of a projection, so that it is worth its wait in the queue.
config:
  - pack_clusters=True
