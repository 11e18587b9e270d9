#!/usr/bin/env bash
# Starts a run as separate, unsupervised processes: the three commands that a scheduler would run.
set -euo pipefail

if (($# < 3)); then
  echo "usage: deploy/roles.sh CONFIG RUN_DIR ACTORS [key=value ...]" >&2
  exit 2
fi
config=$1 run_dir=$2 actors=$3
greenroom=$(dirname "$0")/../build/bin/greenroom
[[ -e $greenroom ]] || greenroom=$(dirname "$0")/../../../bin/greenroom # In an install.
greenroom=${GREENROOM_BINARY:-$greenroom}

sockets=$(mktemp -d /tmp/greenroom-XXXXXX)
pids=()
clean_up() {
  kill "${pids[@]}" 2>/dev/null || true
  wait
  rm -rf "$sockets"
}
trap clean_up EXIT

# Roles may start in any order. The others find the learner through its run folder.
"$greenroom" learner "$config" "run_dir=$run_dir" "actors=$actors" "${@:4}" --listen "unix:$sockets/learner" &
pids+=($!)
"$greenroom" replay --learner "$run_dir" --listen "unix:$sockets/replay" &
pids+=($!)
for ((i = 0; i < actors; i++)); do
  "$greenroom" actor --learner "$run_dir" &
  pids+=($!)
done
# It idles unless the config asks for evaluations.
"$greenroom" actor --learner "$run_dir" --evaluate &
pids+=($!)
wait "${pids[0]}"
