#!/usr/bin/env bash
# Builds an image's programs, inside the environment that ./run has chosen.
set -euo pipefail

preset=conda
[[ -z ${GREENROOM_NVCC:-} ]] || preset=cuda
cmake --preset "$preset" -DGREENROOM_TESTS=OFF -DGREENROOM_CCACHE=OFF
cmake --build build --target programs
