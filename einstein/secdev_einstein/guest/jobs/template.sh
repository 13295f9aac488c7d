#!/bin/bash
#SBATCH --job-name=scan
#SBATCH --comment="What this job should find out"
#SBATCH --time=0:30:00       # H:M:S; all of it counts against the core-hours until the job ends
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
##SBATCH --gres=gpu:1        # with one # it counts; `cluster info` lists partitions and GPUs
##SBATCH --array=0-99%20     # 100 tasks, 20 at a time
##SBATCH --signal=B:USR1@120 # a warning to this script, two minutes before the limit
set -euo pipefail

# The job starts in a copy of the project's code, as it was when submitted.
# Files named here are sent too. For other data: cluster submit --input data/topic THIS_FILE
# `ssh cluster module avail` lists the modules, and `cluster packages` brings Python's.
# module load openmpi

# What it writes under data/ is fetched to the same path. $TMPDIR is the node's own disk.
mkdir -p data/topic
python3 code/topic/run.py "${SLURM_ARRAY_TASK_ID:-0}"
