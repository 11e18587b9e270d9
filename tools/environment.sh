# shellcheck shell=bash
# Creates the project's conda environments, and installs PyPI's torch, in the user's cache. Sourced by ./run.

MICROMAMBA_RELEASE=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0
MICROMAMBA_LINUX_64_SHA256=9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b

# The oldest torch that a wheel serves by default, and the one that ./run --cuda takes.
USUAL_TORCH=2.11

cache=${GREENROOM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/greenroom}

say() { printf '%s\n' "$*" >&2; }
die() {
  say "error: $*"
  exit 1
}

sha256() { sha256sum <"$1" | cut -d' ' -f1; }

# Downloads micromamba to $1. The file gets that name only once its checksum is right.
fetch_micromamba() {
  local url=${GREENROOM_MICROMAMBA_URL:-$MICROMAMBA_RELEASE/micromamba-linux-64}
  local wanted=${GREENROOM_MICROMAMBA_SHA256:-$MICROMAMBA_LINUX_64_SHA256}
  local partial=$1.partial found
  if [[ -z ${GREENROOM_MICROMAMBA_URL:-} && $(uname -sm) != "Linux x86_64" ]]; then
    die "install micromamba, mamba or conda; it is only fetched for Linux on x86-64"
  fi
  say "Fetching micromamba from $url"
  mkdir -p "$(dirname "$1")"
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --output "$partial" "$url"
  else
    wget --quiet --output-document "$partial" "$url"
  fi || die "could not download $url; install micromamba, mamba or conda, and try again"
  found=$(sha256 "$partial")
  if [[ $found != "$wanted" ]]; then
    rm -f "$partial"
    die "$url has SHA-256 $found, not $wanted"
  fi
  chmod +x "$partial"
  mv "$partial" "$1"
}

# Creates the environment that the file $1 describes in the folder $2.
create_environment() {
  local tool
  tool=$(command -v micromamba || command -v mamba || command -v conda || true)
  if [[ -z $tool ]]; then
    tool=$cache/bin/micromamba
    [[ -x $tool ]] || fetch_micromamba "$tool"
    export MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba}
  fi
  say "Installing dependencies into $2 (once)"
  rm -rf "$2"
  if [[ $tool == */micromamba ]]; then
    "$tool" create --yes --quiet --prefix "$2" --file "$1"
  else
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$tool" env create --quiet --prefix "$2" --file "$1"
  fi >&2 || die "$tool could not create the environment"
  touch "$2/.complete"
}

# Runs a command while holding the lock file $1, where the system has flock.
locked() (
  exec 9>"$1"
  if command -v flock >/dev/null; then flock 9; fi
  "${@:2}" 9>&-
)

create_if_missing() { [[ -e $2/.complete ]] || create_environment "$1" "$2"; }

# Makes sure that the environment of the file $1 exists, and sets `prefix` to its folder.
find_environment() {
  local home
  home=$cache/$(sha256 "$1" | cut -c1-12)
  [[ ! -d $home ]] || home=$(cd "$home" && pwd -P)
  prefix=$home/env
  if [[ ! -e $prefix/.complete ]]; then
    mkdir -p "$home"
    locked "$home/lock" create_if_missing "$1" "$prefix"
  fi
}

# The same, and puts it on PATH.
enter_environment() {
  local prefix
  find_environment "$1"
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH CCACHE_DIR=${prefix%/env}/ccache
}

has_nvidia_driver() {
  [[ -e /proc/driver/nvidia/version ]] || nvidia-smi --list-gpus >/dev/null 2>&1
}

# Installs the newest torch whose version begins with $1 into the folder $2.
install_torch() {
  [[ ! -e $2/.complete ]] || return 0
  say "Installing torch $1 into $2 (once, some GB)"
  rm -rf "$2"
  python -m pip install --quiet --root-user-action=ignore --no-compile --no-warn-conflicts \
    --target "$2" "torch==$1.*" >&2 || die "pip could not install torch $1"
  touch "$2/.complete"
}

# Sets GREENROOM_TORCH_DIR. $1 is the folder of an installed torch, or a version to take from PyPI.
find_torch() {
  if [[ $1 == */* ]]; then
    [[ -e $1/lib/libtorch_cpu.so ]] || die "$1 is no torch: it has no lib/libtorch_cpu.so"
    GREENROOM_TORCH_DIR=$(cd "$1" && pwd)
  else
    [[ $1 =~ ^[0-9]+\.[0-9]+(\.[0-9]+)?$ ]] || die "'$1' is no version of torch, such as $USUAL_TORCH"
    mkdir -p "$cache/torch"
    locked "$cache/torch/$1.lock" install_torch "$1" "$cache/torch/$1"
    GREENROOM_TORCH_DIR=$cache/torch/$1/torch
  fi
  export GREENROOM_TORCH_DIR
}

# Sets GREENROOM_NVCC and GREENROOM_NVCC_HOST for that torch, from the environment of the file $1.
# They are empty if it has no CUDA.
find_nvcc() {
  local prefix packages file=$cache/cuda-$$.yml
  local line=$'\n'"cuda[^=]*= '(([0-9]+)\.[0-9]+)"
  export GREENROOM_NVCC='' GREENROOM_NVCC_HOST=''
  [[ $(<"$GREENROOM_TORCH_DIR/version.py") =~ $line ]] || return 0
  packages=$(<"$1")
  [[ ${BASH_REMATCH[2]} == 13 ]] || packages=${packages/cuda-version=13.0/cuda-version=${BASH_REMATCH[1]}}
  echo "$packages" >"$file"
  find_environment "$file"
  rm "$file"
  GREENROOM_NVCC=$prefix/bin/nvcc GREENROOM_NVCC_HOST=$prefix/bin/x86_64-conda-linux-gnu-g++
}
