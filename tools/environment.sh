# shellcheck shell=bash
# Creates the project's conda environment in the user's cache. Sourced by ./run.

MICROMAMBA_RELEASE=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0
MICROMAMBA_LINUX_64_SHA256=9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b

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
  say "Installing dependencies into $2 (once, some GB)"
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

# Makes sure that the environment of the file $1 exists, and puts it on PATH.
enter_environment() {
  local home
  home=$cache/$(sha256 "$1" | cut -c1-12)
  [[ ! -d $home ]] || home=$(cd "$home" && pwd -P)
  export CONDA_PREFIX=$home/env
  if [[ ! -e $CONDA_PREFIX/.complete ]]; then
    mkdir -p "$home"
    locked "$home/lock" create_if_missing "$1" "$CONDA_PREFIX"
  fi
  export PATH=$CONDA_PREFIX/bin:$PATH
  export CCACHE_DIR=$home/ccache
}

has_nvidia_driver() {
  [[ -e /proc/driver/nvidia/version ]] || nvidia-smi --list-gpus >/dev/null 2>&1
}

# As enter_environment, for the file $1 as the file $2 amends it.
enter_cuda_environment() {
  local line file
  mkdir -p "$cache"
  file=$cache/cuda-$$.yml
  {
    while IFS= read -r line; do [[ $line == *"- libtorch="* ]] || echo "$line"; done <"$1"
    while IFS= read -r line; do [[ $line != "  - "* ]] || echo "$line"; done <"$2"
  } >"$file"
  # The variable lets the solver choose CUDA's packages where there is no driver.
  CONDA_OVERRIDE_CUDA=13.0 enter_environment "$file"
  rm "$file"
}
