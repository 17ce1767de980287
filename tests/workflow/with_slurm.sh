#!/usr/bin/env bash
# with_slurm.sh FOLDER COMMAND...: run COMMAND beside a one-node SLURM cluster kept in FOLDER.
# It all runs in namespaces whose only network is loopback, and dies with them. Needs root.
set -euo pipefail

if [ $$ -ne 1 ]; then
    exec unshare --net --uts --mount --pid --mount-proc --fork --kill-child bash "$0" "$@"
fi
state=$1
shift
export PATH="$PATH:/usr/sbin:/sbin"

hostname localhost
ip link set lo up
# The resolver ignores IPv4 on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

mkdir -p "$state/controller" "$state/node" "$state/etc"
# Snakemake unsets SLURM_CONF, so the settings stand in for /etc/slurm, in this namespace only.
mount --bind "$state/etc" /etc/slurm
cat >"$state/etc/slurm.conf" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
EOF

wait_until() {
    for _ in $(seq 150); do
        eval "$1" && return
        sleep 0.2
    done
    echo "Gave up waiting for: $1" >&2
    tail -n 20 "$state"/*.log >&2
    exit 1
}

(umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
munged --foreground --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
    --pid-file="$state/munged.pid" --seed-file="$state/munged.seed" &>"$state/munged.log" &
wait_until '[ -S "$state/munge.socket" ]'
slurmctld -D &>"$state/slurmctld.log" &
slurmd -D -N localhost &>"$state/slurmd.log" &
wait_until '[ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]'

"$@"
