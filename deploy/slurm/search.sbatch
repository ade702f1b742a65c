#!/usr/bin/env bash
# One search across nodes: a coordinator on the first, and a worker on each.
#
#     sbatch --nodes 8 --cpus-per-task 32 search.sbatch RUN_FOLDER [dbso coordinator options]
#
# A worker has --cpus-per-task slots. Without that option it has one for each CPU that the job holds
# on its node, which with --exclusive is all of them.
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

if [[ -v SLURM_CPUS_PER_TASK ]]; then
    cpus=(--cpus-per-task="$SLURM_CPUS_PER_TASK")
else
    cpus=(--whole --cpu-bind=none)
fi
# Nodes may differ in size, so each one expands this for itself.
# shellcheck disable=SC2016
worker='exec "$0" worker --join="$1" --slots="${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}"'

if coordinator_runs; then
    {
        # The search outlives any one worker or node, whatever the site's defaults.
        srun "${cpus[@]}" --kill-on-bad-exit=0 --no-kill --wait=0 \
            sh -c "$worker" "$dbso" "$join" || true
        if coordinator_runs && ! grep -qx 'finished = true' -- "$join"; then
            echo "no worker is left; stopping the coordinator" >&2
            kill "$coordinator"
        fi
    } &
fi

# The job ends as the coordinator does, and Slurm then stops any worker that is left.
wait "$coordinator"
