#!/bin/bash
# slurm.sh COMMAND...: inside cluster.sh, starts Slurm on both hosts and runs the command.
set -eu

export SLURM_CONF=$PWD/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=/run/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
KillWait=1
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurm-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd-%n.log
SlurmdParameters=config_overrides
NodeName=node[1-2] CPUs=4
PartitionName=all Nodes=ALL Default=YES
END
(umask 077 && head -c 64 /dev/urandom >/run/munge.key)
munged --force --key-file /run/munge.key --socket /run/munge.socket --pid-file /run/munge.pid \
    --log-file /run/munge.log --seed-file /run/munge.seed
slurmctld
for host in node1 node2; do
    ./enter $host "SLURM_CONF='$SLURM_CONF' slurmd"
done
for _ in $(seq 100); do
    [ "$(sinfo -h -t idle -o %D)" != 2 ] || exec "$@"
    sleep 0.3
done
cat ./*.log >&2
exit 1
