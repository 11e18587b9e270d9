# shellcheck shell=bash
# What the tests/*/install scripts share. They need root and Debian, and start no service.

# shellcheck source=tools/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/environment.sh"

((EUID == 0)) || die "run this as root"

install_packages() {
  local name missing=()
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  # Packages ask this file whether they may start their services.
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
  fi
  apt-get -qq -o DPkg::Lock::Timeout=600 update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install \
    --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the conda-forge packages $2... into the folder $1.
create_tools() {
  local tool
  [[ $(cat "$1/.complete" 2>/dev/null) != "${*:2}" ]] || return 0
  tool=$(command -v micromamba || echo "$cache/bin/micromamba")
  [[ -x $tool ]] || fetch_micromamba "$tool"
  rm -rf "$1"
  "$tool" create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
  echo "${*:2}" >"$1/.complete"
}

# Installs the conda-forge packages $2... under the name $1, where tests/support/needs.py looks.
install_tools() {
  mkdir -p "$cache/test-tools"
  locked "$cache/test-tools/$1.lock" create_tools "$cache/test-tools/$1" "${@:2}"
}
