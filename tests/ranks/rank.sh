#!/bin/sh
# rank.sh DRIVER PROGRAM...: a rank that sees one of two stand-in GPUs, chosen by its number, as its
# device 0. It notes the wall clock before and after in wall.RANK.
rank=${RANK:-${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}
driver=$1
shift
date +%s%N >"wall.$rank"
LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$driver" FAKEKFD_GPUS=2 ROCR_VISIBLE_DEVICES=$((rank % 2)) "$@"
status=$?
date +%s%N >>"wall.$rank"
exit $status
