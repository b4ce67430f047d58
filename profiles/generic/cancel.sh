#!/bin/sh
# Cancels the given jobs. Each is ID or ID;CLUSTER (sbatch --parsable), and scancel takes only an ID.
# Snakemake allows this script 2 seconds, so scancel is called once per cluster, not once per job.
printf '%s\n' "$@" |
    awk -F ';' '{ job_ids[$2] = job_ids[$2] " " $1 }
        END { for (cluster in job_ids) print (cluster == "" ? "" : "--clusters=" cluster) job_ids[cluster] }' |
    xargs -L 1 scancel
