# What every check shares. Source it, and call `begin "$@"`.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

checks=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
deploy=$(dirname "$checks")
repository=$(dirname "$deploy")
undoings=()

fail() {
    echo "FAILED ${0##*/}: $*" >&2
    exit 1
}

pass() { echo "ok ${0##*/}: $*"; }

# Makes $scratch, which goes when the check ends. If it fails, the logs in there are shown first.
make_scratch() {
    scratch=$(mktemp -d)
    chmod 755 "$scratch"
    trap finish EXIT
    trap 'exit 1' INT TERM
}

finish() {
    local status=$? index
    set +e
    for ((index = ${#undoings[@]} - 1; index >= 0; index--)); do eval "${undoings[index]}"; done
    ((status == 0)) || find "$scratch" -maxdepth 1 -name '*.log' -exec tail -vn 25 {} + >&2
    rm -rf "$scratch"
}

# Runs a command when the check ends, the latest first.
undo() { undoings+=("${*@Q}"); }

# Sets $scratch and $dbso, a copy of the given program that any user can run.
begin() {
    [[ $# == 1 && -f $1 && -x $1 ]] || fail "usage: $0 PATH_OF_DBSO"
    ((EUID == 0)) || fail "this needs root"
    make_scratch
    dbso=$scratch/dbso
    install -m 755 "$1" "$dbso"
    need_debian jq
}

need_debian() {
    local states
    states=$(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>&1 | sort -u) || true
    [[ $states != installed ]] || return 0
    command -v apt-get >/dev/null || fail "this needs the Debian packages: $*"
    {
        apt-get update &&
            DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
    } >"$scratch/apt.log" 2>&1 || fail "cannot install $*"
    rm "$scratch/apt.log"
}

# Puts packages of conda-forge on PATH, until the check ends.
need_conda() {
    command -v micromamba >/dev/null || fail "this needs micromamba, to install $*"
    micromamba create --quiet --yes --prefix "$scratch/tools" --override-channels \
        --channel conda-forge "$@" >&2 || fail "cannot install $*"
    PATH=$scratch/tools/bin:$PATH
}

# expect WHAT ACTUAL WANTED
expect() {
    [[ $2 == "$3" ]] || fail "$1: got '$2', not '$3'"
    pass "$1"
}

# await WHAT COMMAND...: repeats the command until it succeeds.
await() {
    local what=$1 deadline=$((SECONDS + 90))
    shift
    until "$@" >"$scratch/await.log" 2>&1; do
        ((SECONDS < deadline)) || fail "waited in vain: $what"
        sleep 0.3
    done
    pass "$what"
}

# prints WANTED COMMAND...
prints() {
    local actual
    actual=$("${@:2}") && echo "$actual" && [[ $actual == "$1" ]]
}

# status_is RUN_FOLDER JQ_CONDITION
status_is() { "$dbso" status "$1" --json | jq --exit-status "$2"; }

# Expects the model in RUN_FOLDER to be that of small-search.toml on one undisturbed process.
# expect_usual_model RUN_FOLDER [OPTION...]
expect_usual_model() {
    local usual
    usual=$(mktemp -d "$scratch/usual.XXXX")
    "$dbso" search --quiet --config "$checks/small-search.toml" --slots 1 --out "$usual" "${@:2}" \
        >/dev/null
    cmp "$usual/model.safetensors" "$1/model.safetensors" || fail "the model in $1 differs"
    pass "the model's bytes are those of an undisturbed run"
}

# expect_no_secret CREDENTIALS_FILE FILE...
expect_no_secret() {
    local secrets status=0
    secrets=$(sed -nE 's/^(secret|dashboard_token) = "(.+)"$/\2/p' "$1")
    [[ $(wc -l <<<"$secrets") == 2 ]] || fail "found no secrets in $1"
    grep -lFf - "${@:2}" <<<"$secrets" || status=$?
    expect "no secret shows in logs or arguments" "$status" 1
}

# Calls a function with only a loopback network, and its own host name, mounts and processes. The
# servers that it starts reach nobody, and cannot outlive it.
isolated() {
    need_debian iproute2
    {
        echo 'set -euo pipefail'
        declare -p checks deploy dbso scratch
        declare -f
        echo "ip link set lo up; $1"
    } >"$scratch/${0##*/}"
    unshare --net --uts --pid --mount-proc --kill-child bash "$scratch/${0##*/}" &
    undo kill_job $!
    wait $!
}

kill_job() { if jobs -pr | grep -qx "$1"; then kill -KILL "$1"; fi; }
