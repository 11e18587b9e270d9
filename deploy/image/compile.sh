#!/usr/bin/env bash
# Builds an image's programs, inside the project's environment.
set -euo pipefail

if [[ -x $CONDA_PREFIX/bin/nvcc ]]; then
  export CUDAHOSTCXX=$CONDA_PREFIX/bin/x86_64-conda-linux-gnu-g++
  # CMake would otherwise ask a GPU.
  export TORCH_CUDA_ARCH_LIST=8.0
fi
cmake --preset conda -DGREENROOM_TESTS=OFF -DGREENROOM_CCACHE=OFF
cmake --build --preset conda --target programs
