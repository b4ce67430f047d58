#!/usr/bin/env bash
# Runs a command beside a SLURM of two nodes on this machine, and stops it afterwards. Needs root.
# The network and /etc/slurm are private to this script, so a real cluster is never touched.
# The nodes do not see what is put in $UNSHARED_DIRECTORY.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
    exec unshare --net --mount bash "$0" --inside "$@"
fi
shift

ip link set lo up
ip address add 127.0.0.2/8 dev lo # name resolution needs an address besides 127.0.0.1
state=$(mktemp -d)
host=$(hostname -s)
chmod 755 "$state"
mkdir "$state"/{etc,state,spool,munge,unshared}
export UNSHARED_DIRECTORY=$state/unshared
mount --bind "$state/etc" /etc/slurm # the job step plugin drops SLURM_CONF

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=docprism
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$state/munge/socket
StateSaveLocation=$state/state
SlurmdSpoolDir=$state/spool/%n
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd-%n.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=node1 NodeHostname=$host NodeAddr=127.0.0.1 Port=17001 CPUs=1 RealMemory=16000
NodeName=node2 NodeHostname=$host NodeAddr=127.0.0.1 Port=17002 CPUs=1 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF MaxTime=INFINITE State=UP
PartitionName=brief Nodes=ALL MaxTime=1 State=UP
CONF

stop() {
    scancel --user root 2>/dev/null || true
    jobs -p | xargs -r kill
    wait
    rm -rf "$state"
}
trap stop EXIT

mungekey --create --keyfile "$state/munge/key"
munged --foreground --force --key-file "$state/munge/key" --socket "$state/munge/socket" \
    --pid-file "$state/munge/pid" --seed-file "$state/munge/seed" 2>"$state/munge/log" &
timeout 20 bash -c "until [ -S '$state/munge/socket' ]; do sleep 0.1; done"
slurmctld -D >/dev/null 2>&1 &
for node in node1 node2; do
    unshare --mount sh -c 'mount -t tmpfs none "$UNSHARED_DIRECTORY" && exec slurmd -D -N "$0"' \
        "$node" >/dev/null 2>&1 &
done
timeout 60 bash -c 'until sinfo -h -o "%D %t" 2>/dev/null | grep -qx "2 idle"; do sleep 0.2; done' ||
    { cat "$state"/*.log; exit 1; }

"$@"
