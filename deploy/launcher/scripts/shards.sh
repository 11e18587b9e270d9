#!/usr/bin/env bash
# shards.sh ROOT COMMAND... is what targets/shards.py does among the shards' folders on one disk.
set -euo pipefail
shopt -s nullglob
umask 077
mkdir -p "$1"
cd "$1"
shift

# Prints the name that this disk was first given under the mark, and each folder that has snapshots,
# with a digest that only its copies share. An index has its checksum in its header.
survey() {
  [[ -e $1 ]] || echo "$2" >"$1"
  echo "disk $(<"$1") -"
  for folder in replay-[0-9]* replay/*; do
    indexes=("$folder"/*/index-*.safetensors)
    ((${#indexes[@]} == 0)) || echo "folder $folder $(head -c 4096 -q "${indexes[@]}" | sha256sum)"
  done
  for _ in replay/*.reshard; do echo "journal - -"; done
}

# A folder comes and goes at a stroke.
discard() {
  rm -rf replay-leaving
  mv "$1" replay-leaving
  sync -f .
  rm -rf replay-leaving
}

receive() {
  rm -rf replay-arriving
  mkdir replay-arriving
  tar -xf - -C replay-arriving
  sync -f .
}

accept() {
  tidy "$1"
  [[ ! -e $1 ]] || mv -T "$1" "replay-damaged-$(date +%s)-$$"
  mv -T replay-arriving "$1"
  sync -f .
}

rename() {
  [[ -e $1 ]] || return 0
  mkdir -p "$(dirname "$2")"
  tidy "$2"
  mv -T "$1" "$2"
}

# Removes those of the folders that hold nothing.
tidy() {
  for folder in "$@"; do
    files=("$folder"/*/*)
    ((${#files[@]} > 0)) || rm -rf "$folder"
  done
}

# Runs shard 0 until it has shared the items out.
share() {
  "$@" >&2 &
  until [[ -e replay-0/tables.lock ]]; do
    kill -0 $! 2>/dev/null
    sleep 0.1
  done
  kill $!
  wait $! || true
}

"$@"
