# Starts one task of a step on the job's only node, with the variables that Slurm would give it.
# Arguments: the GPUs for each task, `label` or nothing, then the command.
rank=${SECDEV_RANK:-${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}} gpus=$1 label=$2
shift 2
export SLURM_PROCID="$rank" SLURM_LOCALID="$rank" SLURM_NODEID=0
if [ "$gpus" -gt 0 ]; then
    fields=$((rank * gpus + 1))-$((rank * gpus + gpus))
    CUDA_VISIBLE_DEVICES=$(echo "$CUDA_VISIBLE_DEVICES" | cut -d, -f"$fields")
fi
[ -n "$label" ] || exec "$@"
exec bash -o pipefail -c '"$@" | sed -u "s/^/$0: /"' "$rank" "$@"
