# Greenroom's conda package, for the CPU. From the top of the repository:
#
#   rattler-build build --recipe packaging --channel conda-forge --output-dir build-conda
package:
  name: greenroom
  version: "0.2.0"

source:
  path: ..

build:
  number: 0
  script:
    # The compiler is the one in environment.yml, which makes good use of precompiled headers.
    - >-
      cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DGREENROOM_TESTS=OFF
      -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_LINKER_TYPE=MOLD
      -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" -DCMAKE_PREFIX_PATH="$PREFIX"
      -DCMAKE_INSTALL_PREFIX="$PREFIX" -DPython3_EXECUTABLE="$PREFIX/bin/python"
    - cmake --build build --target installed --parallel "$CPU_COUNT"
    - cmake --install build
    - '"$PREFIX/bin/python" -m pip install --no-deps --no-build-isolation ./python'

requirements:
  build:
    - clangxx 22.1.0.*
    - libstdcxx-devel_linux-64 16.*
    - sysroot_linux-64 2.34.*
    - cmake >=3.29
    - mold
    - ninja
  host:
    - libtorch 2.10.0.* cpu_mkl*
    - libgrpc 1.80.0.*
    - libprotobuf 6.33.5.*
    - libabseil 20260107.1.*
    - prometheus-cpp 1.3.0.*
    - libhwy 1.4.0.*
    - yaml-cpp 0.8.0.*
    - nlohmann_json 3.12.0.*
    - zstd 1.5.7.*
    - xxhash 0.8.3.*
    - cpp-httplib 0.43.2.*
    - cli11 2.7.2.*
    - openssl 3.6.*
    - onednn 3.13.4.*
    - onnx 1.21.0.*
    - python 3.12.*
    - pip
    - setuptools >=77
  # Each library above adds itself here.
  run:
    - __glibc >=2.34
    - libgcc >=16
    - libstdcxx >=16
    - libtorch * cpu_mkl*
    # An algorithm of your own compiles and links against these two.
    - ${{ pin_compatible("nlohmann_json", upper_bound="x.x.x") }}
    - cli11
    - ${{ pin_compatible("onnx", upper_bound="x.x.x") }}
    - python
    - numpy
    - python-xxhash
    - safetensors
    - grpcio
    - protobuf
    - gymnasium >=1.0

tests:
  - python:
      imports: [greenroom]
      pip_check: false
  - script:
      - greenroom train "$PREFIX/share/greenroom/configs/cartpole-ppo.yaml" run_dir=run stop.steps=2000
      - greenroom eval run
      - greenroom-cluster --help

about:
  summary: Distributed actor-learner reinforcement learning in C++20
  license: Apache-2.0
  license_file: LICENSE
