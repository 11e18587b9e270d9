# The compiler of the GPU's kernels. LibTorch and NVIDIA's libraries come from PyPI's torch, and for
# a torch of another major version of CUDA, that version replaces the one below.
channels: [conda-forge]
dependencies:
  - cuda-version=13.0
  - cuda-nvcc
  - gxx_linux-64=14
  - cuda-cudart-dev
  - cuda-cuobjdump
