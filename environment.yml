channels: [conda-forge]
dependencies:
  # Libraries
  - libtorch=2.10.0=cpu_mkl*
  - libgrpc=1.80.0
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - prometheus-cpp=1.3.0
  - libhwy=1.4.0
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - zstd=1.5.7
  - xxhash=0.8.3
  - cpp-httplib=0.43.2
  - cli11=2.7.2
  - openssl=3.6
  - onednn=3.13.4
  # Build
  - clangxx=22.1.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - mold=2.40.4
  # Python environments
  - python=3.12
  - gymnasium=1.2.3
  - mujoco-python=3.12.0
  - imageio
  # Tests and linters
  - gtest=1.18.0
  - pytest=9.1.1
  - grpcio=1.80.0
  - protobuf=6.33.5
  - benchmark=1.9.5
  - clang-tools=22.1.0
  - ruff=0.16.9
  - mypy=1.20.0
  - shellcheck=0.11.0
