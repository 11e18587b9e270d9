#!/usr/bin/env bash
# watchdog.sh SECONDS GREENROOM ARGUMENT... runs a role, and kills it if it stays frozen that long.
# It exits as the role does, so whatever restarts a dead role replaces a frozen one too.
set -u

limit=$1 greenroom=$2
shift 2
readonly pause=$((limit / 6 + 1)) probe_timeout=5

probe=(health)
[[ $1 != learner || $2 == --follow ]] || probe=(status)
previous=''
for word in "$@"; do
  [[ $previous != --credentials ]] || probe+=(--credentials "$word")
  previous=$word
done

# The role keeps its address there for as long as it serves.
posted=$(mktemp) || exit 1
trap 'rm -f "$posted"' EXIT

role='' stopping=''
stop() {
  stopping=1
  # One that a signal has stopped can still save.
  [[ -z $role ]] || { kill -TERM "$role" && kill -CONT "$role"; } 2>/dev/null
}
trap stop TERM INT HUP

is_frozen() {
  local stat address=''
  read -r stat <"/proc/$role/stat" || return 1
  [[ ${stat##*) } != T* ]] || return 0
  read -r address <"$posted"
  [[ -n $address ]] || return 1
  "$greenroom" "${probe[@]}" "$address" >/dev/null
  # Any other status is the probe's own failure.
  (($? == 1))
} 2>/dev/null

# Time in which this script was itself paused, as in a suspended job, counts against nobody.
watch() {
  local frozen=0 began
  trap 'kill $! 2>/dev/null; exit' TERM
  while ((frozen < limit)); do
    sleep $((frozen ? 1 : pause)) >/dev/null 2>&1 &
    wait $!
    [[ -e /proc/$role ]] || return
    began=$SECONDS
    is_frozen >/dev/null 2>&1 &
    if wait $!; then
      frozen=$((frozen + 1 + (SECONDS - began < probe_timeout ? SECONDS - began : probe_timeout)))
    else
      frozen=0
    fi
  done
  echo "watchdog: $(date '+%F %T') it has not answered for $limit s" >&2
  kill -KILL "$role"
}

GREENROOM_ADDRESS_FILE=$posted "$greenroom" "$@" &
role=$!
[[ -z $stopping ]] || stop
watch 9>&- &
watcher=$!

# A signal ends the wait early, while the role still saves. A save takes as long as it takes.
while
  [[ -z $stopping ]] || kill "$watcher" 2>/dev/null
  wait "$role"
  status=$?
  kill -0 "$role" 2>/dev/null
do :; done
kill "$watcher" 2>/dev/null
exit "$status"
