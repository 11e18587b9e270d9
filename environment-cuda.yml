# What the CUDA environment has beyond environment.yml. Its LibTorch replaces that file's.
dependencies:
  - libtorch=2.10.0=cuda130_mkl*
  - cuda-version=13.0
  - cuda-nvcc
  - gxx_linux-64=14
  - cuda-cudart-dev
  - cuda-cuobjdump
  - nccl
  # LibTorch's headers and CMake files ask for these.
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
