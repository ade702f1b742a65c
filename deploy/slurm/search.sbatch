#!/usr/bin/env bash
# One search across nodes: a coordinator on the first, and a worker on each.
#
#     sbatch --nodes 8 --cpus-per-task 32 search.sbatch RUN_FOLDER [dbso coordinator options]
#
# Every node must see RUN_FOLDER. The same command resumes the run. DBSO names the program if it
# is not on PATH, and DBSO_ADVERTISE the first node's address if workers cannot dial its host name.
#
#SBATCH --job-name=dbso
#SBATCH --ntasks-per-node=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --no-kill
set -euo pipefail

run=${1:?name the run folder}
shift
dbso=${DBSO:-dbso}
join=$run/join.toml

join_version() { stat --format '%i %y' -- "$join" 2>/dev/null || true; }
coordinator_runs() { kill -0 "$coordinator" 2>/dev/null; }

earlier=$(join_version)
"$dbso" coordinator --out="$run" --listen=0.0.0.0 ${DBSO_ADVERTISE:+"--advertise=$DBSO_ADVERTISE"} "$@" &
coordinator=$!

# An earlier job's join file would tell the workers of another node, or of a finished search.
while coordinator_runs && [[ $(join_version) == "$earlier" ]]; do sleep 0.2; done

if coordinator_runs; then
    {
        # The search outlives any one worker or node, whatever the site's defaults.
        srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit=0 --no-kill --wait=0 \
            "$dbso" worker --join="$join" --slots="${SLURM_CPUS_PER_TASK:-1}" || true
        if coordinator_runs && ! grep -qx 'finished = true' -- "$join"; then
            echo "no worker is left; stopping the coordinator" >&2
            kill "$coordinator"
        fi
    } &
fi

# The job ends as the coordinator does, and Slurm then stops any worker that is left.
wait "$coordinator"
