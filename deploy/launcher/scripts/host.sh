#!/usr/bin/env bash
# What deploy/cluster does on an ssh host. It lies in the cluster's folder there.
set -euo pipefail
shopt -s nullglob

cd "$(dirname "$0")"
folder=$PWD
declare workdir run_dir store python roles
# Each is a file in the store, and then the names under which it is loaded.
declare -a libraries
# shellcheck source=/dev/null
source settings.sh

# Prints the libraries that no earlier cluster left here.
missing() {
  for name in "${libraries[@]%% *}"; do [[ -e $store/$name ]] || echo "$name"; done
}

# Takes the missing ones from standard input, and tries the programs.
install() {
  mkdir -p "$store" arrived lib units
  tar -xmf - -C arrived
  for file in arrived/*; do mv -f "$file" "$store/"; done
  for library in "${libraries[@]}"; do
    read -ra names <<<"$library"
    ln -f "$store/${names[0]}" "lib/${names[1]}" 2>/dev/null ||
      cp "$store/${names[0]}" "lib/${names[1]}"
    for alias in "${names[@]:2}"; do ln -s "${names[1]}" "lib/$alias"; done
  done
  for program in bin/*; do "$program" --help >/dev/null; done
}

setup() {
  mkdir -p "$workdir"
  cd "$workdir"
  # Hosts that share this folder take turns.
  exec 9>.greenroom.lock
  flock 9
  [[ ! -d $folder/files ]] || cp -Rf "$folder/files/." .
  rm -rf "$folder/files"
  GREENROOM_PYTHON=$python GREENROOM_ROLES=$roles bash -e "$folder/setup.sh" >&2 9>&-
}

check() { bash roles/check.sh; }

reopen() { rm -f "$run_dir/finished"; }

# units/NAME holds a keeper's id, and is locked for as long as it or its role lives. So an id from
# before a reboot is never signalled.
is_running() { ! flock --shared --nonblock "units/$1" true; }

start() (
  local script=roles/$1.sh
  [[ $1 != actor-* ]] || script=roles/actor.sh
  exec 9>>"units/$1"
  flock 9
  setsid bash keep.sh "$folder/bin/greenroom" "$run_dir/logs/$1.log" bash "$folder/$script" \
    </dev/null >/dev/null 2>&1 &
  echo $! >"units/$1"
)

stop() {
  local name id
  for name in "$@"; do
    is_running "$name" || continue
    id=$(<"units/$name")
    kill -TERM "$id" 2>/dev/null || kill -TERM -- "-$id" 2>/dev/null || true
  done
  # A save takes as long as it takes. An actor has nothing to lose.
  local deadline=$((SECONDS + 20)) pause=5
  for name in "$@"; do
    id=$(<"units/$name")
    if [[ $name == learner || $name == follower-* || $name == replay-* ]]; then
      until flock --shared --timeout $pause "units/$name" true; do
        echo "$(uname -n): $name is still saving. To give that up, run there: kill -KILL -$id"
        pause=60
      done
    elif ! flock --shared --timeout $((deadline > SECONDS ? deadline - SECONDS : 0)) "units/$name" true; then
      kill -KILL -- "-$id" 2>/dev/null || true
    fi
    rm -f "units/$name"
  done
}

# Leaves exactly the named units running.
converge() {
  local file name surplus=()
  for file in units/*; do
    [[ " $* " == *" ${file#units/} "* ]] || surplus+=("${file#units/}")
  done
  ((${#surplus[@]} == 0)) || stop "${surplus[@]}"
  (($# > 0)) || return 0
  (umask 077 && mkdir -p "$run_dir/logs")
  for name in "$@"; do is_running "$name" || start "$name"; done
}

list() {
  local file name state
  for file in units/*; do
    name=${file#units/} state=ended
    if is_running "$name"; then
      state=running
    elif [[ $(tail -n 1 "$run_dir/logs/$name.log") == *"keeper: "*" giving up: "* ]]; then
      state=failed
    fi
    echo "unit $name $state"
  done
}

case $1 in
  missing | install | setup | check | reopen | converge | list) "$@" ;;
  *) echo "host.sh has no command $1" >&2 && exit 2 ;;
esac
