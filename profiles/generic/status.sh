#!/bin/sh
# Prints running, success or failed for the job $1, which is ID or ID;CLUSTER (sbatch --parsable).
job_id=${1%%;*}
cluster=${1#"$job_id"}
cluster=${cluster#;}
timeout_seconds=${DOCPRISM_QUEUE_TIMEOUT:-${DOCPRISM_QUEUE_PATIENCE:-600}}
# Contains the time at which the job was first seen in a transient failure state.
timestamp_file=.snakemake/queue/$job_id${cluster:+.$cluster}.timestamp

# Prints running until the transient state has lasted $1 seconds, then cancels the job.
fail_after_timeout() {
    mkdir -p .snakemake/queue
    [ -s "$timestamp_file" ] || date +%s >"$timestamp_file"
    if [ $(($(date +%s) - $(cat "$timestamp_file"))) -lt "$1" ]; then
        echo running
        exit
    fi
    echo "Cancelling job $job_id after $1 s of: $state" >&2
    scancel ${cluster:+"--clusters=$cluster"} "$job_id" >/dev/null 2>&1
    echo failed
}

if output=$(squeue ${cluster:+"--clusters=$cluster"} --all --noheader --states=all \
    --format='state %T %r' --jobs="$job_id" 2>&1); then
    state=$(echo "$output" | sed -n 's/^state //p' | tail -n 1)
else
    state="error $output"
fi
case $state in
"" | error*"Invalid job id"*) echo success ;; # purged from the queue; Snakemake checks its output
error*) fail_after_timeout "$timeout_seconds" ;;
COMPLETED*) echo success ;;
FAILED* | CANCELLED* | TIMEOUT* | OUT_OF_MEMORY* | BOOT_FAIL* | DEADLINE*) echo failed ;;
PREEMPTED* | NODE_FAIL*) fail_after_timeout $((timeout_seconds / 10)) ;; # SLURM may requeue it
PENDING*Partition*Limit | PENDING*PartitionConfig | PENDING*PerJob* | PENDING*BadConstraints | \
    PENDING*requeued?held | SPECIAL_EXIT*) fail_after_timeout "$timeout_seconds" ;; # cannot start
*) echo running ;;
esac
rm -f "$timestamp_file"
