#!/usr/bin/env bash
# keep.sh GREENROOM LOG COMMAND... runs a role, and starts it again when it dies. SIGTERM ends both.
# What they print goes to LOG, through the program GREENROOM.
set -u

greenroom=$1 log=$2
shift 2

# The limits that `greenroom train` has.
readonly most_deaths=5 healthy_seconds=10
readonly bad_usage=2

say() { echo "keeper: $(date '+%F %T') $*"; }

# It outlasts a signal to the whole job, and does not hold host.sh's lock.
write_log() {
  trap '' TERM INT HUP
  exec 9>&-
  for ((tries = 0; tries < most_deaths; tries++)); do "$greenroom" write-log "$log" && return; done
  # The program does not run here, and the role's own attempt will say why.
  cat >>"$log"
}
exec > >(write_log) 2>&1
writer=$!

# Slurm kills what a task leaves behind. A simulator's daemon may hold the pipe open for ever.
finish_log() {
  exec >/dev/null 2>&1
  local began=$SECONDS
  while kill -0 "$writer" && ((SECONDS - began < 5)); do sleep 0.02; done
}
trap finish_log EXIT

stopping='' child='' deaths=0
stop() {
  stopping=1
  [[ -z $child ]] || kill -TERM "$child" 2>/dev/null
}
trap stop TERM INT HUP

while [[ -z $stopping ]]; do
  say "starting on $(uname -n)"
  began=$SECONDS
  "$@" &
  child=$!
  [[ -z $stopping ]] || stop
  # A signal ends the wait early, while the role still saves.
  while
    wait "$child"
    status=$?
    kill -0 "$child" 2>/dev/null
  do :; done
  child=''
  [[ -z $stopping && $status != 0 ]] || break

  deaths=$((SECONDS - began < healthy_seconds ? deaths + 1 : 1))
  if ((status == bad_usage)); then
    say "giving up: it was refused, or its config is wrong"
    exit "$status"
  elif ((deaths >= most_deaths)); then
    say "giving up: it died $deaths times in a row, the last with status $status"
    exit 1
  fi
  say "it died with status $status"
  sleep $((deaths - 1))
done
say "ended"
