# Any scheduler, through its own commands. These are SLURM's; docs/slurm.md has PBS's and SGE's.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  mkdir -p .snakemake/queue &&
  sbatch --parsable --job-name=docprism-{rule} --output=.snakemake/queue/%j.log
  --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
# Without it, a job that the scheduler kills would be waited for for ever.
cluster-generic-status-cmd: status.sh
cluster-generic-cancel-cmd: cancel.sh
jobs: 200
local-cores: 2
retries: 2
latency-wait: 60
# One job runs every k of a projection, so that it is worth its wait in the queue.
config:
  - pack_clusters=True
