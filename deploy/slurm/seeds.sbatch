#!/usr/bin/env bash
# A job array of whole searches. Each task's number is its seed, and its run is FOLDER/seed-N.
#
#     sbatch --array 0-9 --cpus-per-task 8 seeds.sbatch FOLDER [dbso search options]
#     dbso status FOLDER/*
#
# The same command resumes the runs. DBSO names the program if it is not on PATH.
#
#SBATCH --job-name=dbso-seeds
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

folder=${1:?name the folder for the runs}
shift
seed=${SLURM_ARRAY_TASK_ID:?submit this with --array}

exec "${DBSO:-dbso}" search --out="$folder/seed-$seed" --seed="$seed" \
    --slots="${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}" "$@"
