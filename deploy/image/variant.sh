#!/usr/bin/env bash
# variant.sh cpu|cuda FILE makes an image's copy of environment.yml fit that variant.
set -euo pipefail

case $1 in
  cpu) ;;
  cuda)
    sed -i 's/^\(  - libtorch=[0-9.]*\)=cpu_/\1=cuda130_/' "$2"
    grep -q 'libtorch=.*=cuda130_' "$2" || {
      echo "error: $2 has no CPU LibTorch to replace" >&2
      exit 1
    }
    # LibTorch's CMake files ask for the toolkit, though Greenroom has no CUDA source.
    printf '  - %s\n' cuda-version=13.0 cuda-nvcc gxx_linux-64=14 cuda-cudart-dev cuda-nvrtc-dev \
      cuda-nvtx-dev libcublas-dev libcusparse-dev libcusolver-dev >>"$2"
    ;;
  *)
    echo "error: VARIANT must be cpu or cuda, not '$1'" >&2
    exit 2
    ;;
esac
